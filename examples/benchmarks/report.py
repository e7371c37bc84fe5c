"""Rewrite the tables of docs/benchmarks.md from the result files."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from family import GANS as FAMILY
from images import RUNS
from long_tail import LARGEST, NAMES
from missing import IMPUTERS, LABELS
from results import read
from tables import OTHER_SETS, TUNING_SETS

PAGE = Path(__file__).parents[2] / "docs" / "benchmarks.md"
IMAGE_SETS = list(RUNS)
GANS = ["AC-GAN", "FSC-GAN", "MFC-GAN"]
OFFERED = [name for name in FAMILY if name != "BAGAN-GP"]
TABLE_METRICS = {
    "logistic_g_mean": "Logistic: G-mean",
    "logistic_f1": "F1",
    "logistic_ap": "AP",
    "trees_g_mean": "Trees: G-mean",
    "trees_f1": "F1",
    "trees_ap": "AP",
}
# Mean recall over the ten digits, from chapter 6 of Ali-Gombe's thesis.
PUBLISHED = {"none": 0.709, "SMOTE": 0.840, "AC-GAN": 0.727, "FSC-GAN": 0.571, "MFC-GAN": 0.861}


def markdown(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def short(value: float) -> str:
    return f"{value:.3f}".replace("0.", ".", 1) if abs(value) < 1 else f"{value:.3f}"


def spread(values: pd.Series) -> str:
    return f"{short(values.mean())} ± {short(values.std())}" if len(values) else ""


def read_image_runs() -> pd.DataFrame:
    """Runs differ in which classes are rare, so an unfinished series compares with no other."""
    runs = read("images")
    n_done = runs.groupby(["sampler", "set"]).run.transform("size")
    return runs[n_done == runs.set.map(RUNS)]


def image_table(metric: str, samplers: list[str], sets: list[str] = IMAGE_SETS) -> str:
    runs = read_image_runs()
    rows = [
        [name, *(spread(runs[metric][(runs.sampler == name) & (runs.set == s)]) for s in sets)]
        for name in samplers
    ]
    return markdown(["", *sets], rows)


def family_table() -> str:
    """Each sampler's rare recall on images, and the trees' scores on tables."""
    # Series.mean, as in image_table: a group mean sums otherwise, and can round a tie differently.
    images = (
        read_image_runs()
        .groupby(["sampler", "set"])[["rare_recall", "seconds"]]
        .agg(lambda runs: runs.mean())
    )
    tables, rows = read("tables").groupby("sampler").mean(numeric_only=True), []
    for name in ["none", "copies", *OFFERED]:
        figures = [images.rare_recall.get((name, dataset)) for dataset in IMAGE_SETS[:3]]
        figures += [tables.trees_g_mean[name], tables.trees_f1[name]]
        cells = ["" if figure is None else short(figure) for figure in figures]
        rows.append([name, *cells, f"{images.seconds[name, 'fashion']:.0f}"])
    header = ["Rare recall: mnist", "fashion", "cifar10", "Tables, trees: G-mean", "F1"]
    return markdown(["", *header, "Seconds on fashion"], rows)


def thesis_table() -> str:
    runs = read_image_runs().query("set == 'mnist'").sort_values("run")
    rows = []
    for name in ["none", "SMOTE", *(f"plain {gan}" for gan in GANS), "MFC-GAN"]:
        recalls = runs[runs.sampler == name][["first_recall", "second_recall"]].stack()
        published = "" if name in GANS else short(PUBLISHED[name.removeprefix("plain ")])
        rows.append([name, *(f"{100 * r:.0f}" for r in recalls), short(recalls.mean()), published])
    return markdown(["", *map(str, range(10)), "Mean", "Published"], rows)


def table_table(runs: pd.DataFrame, samplers: list[str]) -> str:
    rows = []
    for name in samplers:
        by_fold = runs[runs.sampler == name].groupby("run").mean(numeric_only=True)
        describe = spread if len(by_fold) > 1 else lambda values: short(values.mean())
        cells = [describe(by_fold[metric]) for metric in TABLE_METRICS]
        rows.append([name, *cells, f"{by_fold.seconds.mean():.1f}"])
    return markdown(["", *TABLE_METRICS.values(), "Seconds"], rows)


def wins_table(runs: pd.DataFrame) -> str:
    means = runs.groupby(["sampler", "set"]).mean(numeric_only=True)
    rows = []
    for rival in ["weights", "copies", "SMOTE"]:
        leads = means.loc["MFC-GAN"] - means.loc[rival]
        for name, sets in {"tuning": TUNING_SETS, "other": OTHER_SETS}.items():
            wins = (leads.loc[sets] > 0).sum()
            rows.append([f"{rival}, 12 {name} sets", *(str(wins[m]) for m in TABLE_METRICS)])
    return markdown(["Sets where MFC-GAN beats", *TABLE_METRICS.values()], rows)


def unlabelled_table() -> str:
    runs, rows = read("unlabelled"), []
    steps = [column for column in runs if column.startswith("step")]
    shown = ["step 300", "step 600", steps[-1], "taught"]
    for name, own in runs.groupby("sampler"):
        reached = [
            next((s[5:] for s in steps if run[s] >= 0.9), "never") for _, run in own.iterrows()
        ]
        rows.append([name, *(spread(own[column]) for column in shown), ", ".join(reached)])
    return markdown(["", *map(str.capitalize, shown), "First step at 90%, by run"], rows)


def long_tail_table() -> str:
    runs = read("long_tail")
    means = runs.groupby(["sampler", "set"]).mean(numeric_only=True)
    rows = [
        [
            name,
            *(
                f"{short(run.balanced_accuracy)} ({short(run.tail_recall)})"
                for run in means.loc[name].loc[list(LARGEST)].itertuples()
            ),
            short(means.loc[name].balanced_accuracy.mean()),
        ]
        for name in NAMES
    ]
    return markdown(["", *LARGEST, "Mean"], rows)


def scores_table(runs: pd.DataFrame, metrics: dict[Any, str]) -> str:
    rows = [
        [str(name), *(spread(own[metric].dropna()) for metric in metrics)]
        for name, own in runs.groupby("sampler", sort=False)
    ]
    return markdown(["", *metrics.values()], rows)


def missing_table() -> str:
    runs = read("missing").pivot(index=["sampler", "run"], columns="set", values=["rmse", "f1"])
    metrics = {
        (metric, name): f"{title}: {metric.upper()}"
        for name, title in zip(LABELS, ["Breast", "Credit"], strict=True)
        for metric in ("rmse", "f1")
    }
    return scores_table(runs.loc[list(IMPUTERS)], metrics)


def speed_table() -> str:
    rows = [
        [
            run.set,
            f"{run.rows:,}",
            run.sampler,
            f"{run.training_seconds:.1f}",
            f"{run.other_seconds:.1f}",
            f"{run.output_mb:.0f}",
            f"{run.peak_mb:.0f}",
            f"{run.share_of_rate:.0%} of {run.gflops:.0f}",
        ]
        for run in read("speed").itertuples()
    ]
    header = ["Data", "Rows", "Sampler", "Training, s", "The rest, s", "Output, MB", "Peak, MB"]
    return markdown([*header, "Share of GFLOP/s"], rows)


def build_tables() -> dict[str, str]:
    compared = ["none", "copies", "SMOTE", "augment", *FAMILY, "uncut"]
    ablated = ["copies", "aided copies", "MFC-GAN, no game", "MFC-GAN", "anchored"]
    tables = read("tables")
    with_ctgan = tables.merge(tables.query("sampler == 'CTGAN'")[["set", "run"]])
    baselines = ["none", "weights", "copies", "SMOTE"]
    text_metrics = {
        metric.replace("trees", "bayes"): title.replace("Trees", "Naive Bayes")
        for metric, title in TABLE_METRICS.items()
    }
    return {
        "family": family_table(),
        "long tails": long_tail_table(),
        "missing": missing_table(),
        "text": scores_table(read("text"), text_metrics),
        "recall": image_table("rare_recall", compared),
        "accuracy": image_table("balanced_accuracy", compared),
        "ablation": image_table("rare_recall", ablated, IMAGE_SETS[:4]),
        "thesis": thesis_table(),
        "unlabelled": unlabelled_table(),
        "tables": table_table(tables, [*baselines, *OFFERED, "MFC-GAN, no game"]),
        "wins": wins_table(tables),
        "ctgan": table_table(with_ctgan, ["SMOTE", "CTGAN", "MFC-GAN"]),
        "ctgan on adult": table_table(with_ctgan.query("set == 'adult'"), ["CTGAN", "MFC-GAN"]),
        "speed": speed_table(),
    }


def main() -> None:
    tables = build_tables()
    page = re.sub(
        r"<!-- ([a-z ]+) -->\n(\|.*\n)*",
        lambda found: f"<!-- {found[1]} -->\n{tables[found[1]]}\n",
        PAGE.read_text(encoding="utf-8"),
    )
    PAGE.write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main()
