"""Cross-validate boosted trees on a raw CSV file, with and without MFC-GAN.

python examples/mixed_table.py telco_churn.csv Churn
"""

import argparse

from imblearn.pipeline import make_pipeline
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.preprocessing import OneHotEncoder

from imbgan import MFCGANSampler, ResampledClassifier, compare_samplers

from read_table import read_table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv")
    parser.add_argument("label", help="the column to predict")
    args = parser.parse_args()

    X, y = read_table(args.csv, args.label)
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
    sampler = MFCGANSampler(random_state=0)
    entries = {
        "MFC-GAN": sampler,
        "MFC-GAN, tuned": ResampledClassifier(sampler, trees, random_state=0),
    }
    print(compare_samplers(entries, trees, X, y, n_jobs=2, random_state=0))


if __name__ == "__main__":
    main()
