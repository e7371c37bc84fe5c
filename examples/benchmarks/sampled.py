"""How much each table's sampled rows reveal of its training rows."""

import warnings

import pandas as pd
from sklearn.model_selection import train_test_split

from imbgan import quality_report

from datasets import load_table
from entries import GANS, seeded
from results import parse_arguments
from tables import OTHER_SETS, TUNING_SETS

N_SAMPLED = 300
SIZES = {"under 30": 30, "30 to 99": 100, "100 or more": float("inf")}


def main() -> None:
    args, runs = parse_arguments(__doc__, GANS, [*TUNING_SETS, *OTHER_SETS]), []
    warnings.simplefilter("ignore")
    for name in args.sets:
        X, y = load_table(args.data, name)
        X, X_held, y, y_held = train_test_split(X, y, test_size=0.5, stratify=y, random_state=0)
        size = next(size for size, limit in SIZES.items() if y.sum() < limit)
        for sampler in args.samplers:
            new = seeded(GANS[sampler], 0).fit(X, y).sample({1: N_SAMPLED})
            scores = quality_report(X, y, *new, held_out=(X_held, y_held))[1]
            runs.append({"sampler": sampler, "rare rows": size, **scores})
    groups = pd.DataFrame(runs).groupby(["sampler", "rare rows"])
    print(groups[["membership"]].mean().round(2).assign(sets=groups.size()))


if __name__ == "__main__":
    main()
