"""Cross-validate boosted trees on a raw CSV file, with and without MFC-GAN.

python examples/mixed_table.py telco_churn.csv Churn
"""

import argparse

import pandas as pd
from imblearn.pipeline import make_pipeline
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.preprocessing import OneHotEncoder

from imbgan import MFCGANSampler, compare_samplers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv")
    parser.add_argument("label", help="the column to predict")
    args = parser.parse_args()

    X = pd.read_csv(args.csv)
    y = X.pop(args.label)
    # The sampler takes the frame as it is. Only the trees need their text encoded.
    # An id unseen in training must fall among the infrequent ones, or it would look special.
    one_hot = OneHotEncoder(
        handle_unknown="infrequent_if_exist", min_frequency=50, sparse_output=False
    )
    trees = make_pipeline(
        make_column_transformer(
            (one_hot, make_column_selector(dtype_exclude="number")), remainder="passthrough"
        ),
        HistGradientBoostingClassifier(early_stopping=False, random_state=0),
    )
    samplers = {"MFC-GAN": MFCGANSampler(random_state=0)}
    print(compare_samplers(samplers, trees, X, y, n_jobs=2, random_state=0))


if __name__ == "__main__":
    main()
