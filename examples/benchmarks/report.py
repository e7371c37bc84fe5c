"""Rewrite the tables of docs/benchmarks.md from the result files."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

import images
import pretrained
import tables
from entries import RECIPE
from missing import IMPUTERS, LABELS
from results import read
from speed import CASES

PAGE = Path(__file__).parents[2] / "docs" / "benchmarks.md"
METRICS = {"g_mean": "G-mean", "f1": "F1", "ap": "AP", "brier": "Brier"}


def markdown(frame: pd.DataFrame) -> str:
    rows = [["", *frame], ["---"] * (frame.shape[1] + 1), *frame.reset_index().to_numpy().tolist()]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows)


def short(value: float, digits: int = 3) -> str:
    return "" if pd.isna(value) else f"{value:.{digits}f}".removeprefix("0")


def means(runs: pd.DataFrame, metric: str, names: Any, sets: Any) -> pd.DataFrame:
    return runs.pivot_table(metric, "sampler", "set").reindex(index=list(names), columns=sets)


def image_table(benchmark: str, names: Any, sets: list[str], timed: str | None = None) -> str:
    runs = read(benchmark)
    accuracy, recall = (
        means(runs, metric, names, sets) for metric in ("balanced_accuracy", "rare_recall")
    )
    cells = accuracy.map(short) + " (" + recall.map(short, digits=2) + ")"
    if timed:
        cells[f"Seconds on {timed}"] = means(runs, "seconds", names, [timed]).round().astype(int)
    return markdown(cells)


def scores_table(runs: pd.DataFrame, names: Any, kinds: dict[str, str]) -> pd.DataFrame:
    by_name = runs.groupby("sampler").mean(numeric_only=True).loc[list(names)]
    columns = {
        f"{kind}_{metric}": f"{title}: {name}"
        for kind, title in kinds.items()
        for metric, name in METRICS.items()
        if f"{kind}_{metric}" in by_name
    }
    return by_name[list(columns)].map(short).rename(columns=columns)


def wins_table(runs: pd.DataFrame) -> str:
    by_set = runs.groupby(["sampler", "set"]).mean(numeric_only=True)
    rows = {}
    for name, sets in {
        "12 tuning sets": tables.TUNING_SETS,
        "12 others": tables.OTHER_SETS,
    }.items():
        ours, free = (by_set.loc[entry].loc[sets] for entry in (RECIPE, "tuned threshold"))
        rows[name] = {
            f"{kind.capitalize()}: {METRICS[metric]}": (
                f"{short(ours[column].mean())} against {short(free[column].mean())}; "
                f"{(ours[column] > free[column]).sum()} wins"
            )
            for kind, metric in [("trees", "g_mean"), ("trees", "ap"), ("logistic", "g_mean")]
            for column in [f"{kind}_{metric}"]
        }
    return markdown(pd.DataFrame(rows).T)


def missing_table() -> str:
    runs = read("missing")
    columns = {
        f"{title}: {metric.upper()}": means(runs, metric, IMPUTERS, [name])[name].map(short)
        for name, title in zip(LABELS, ["Breast", "Credit"], strict=True)
        for metric in ("rmse", "f1")
    }
    return markdown(pd.DataFrame(columns))


def speed_table() -> str:
    runs = read("speed").set_index("sampler").reindex(list(CASES)).dropna()
    cells = {"Seconds": runs.seconds.round(1), "Peak, MB": runs.peak_mb.map("{:,.0f}".format)}
    return markdown(pd.DataFrame(cells))


def build_tables() -> dict[str, str]:
    runs, texts = read("tables"), read("text")
    on_tables = scores_table(
        runs, tables.MODELS["trees"], {"trees": "Trees", "logistic": "Logistic"}
    )
    on_tables["Seconds"] = runs.groupby("sampler").trees_seconds.mean().round(1)
    compared = ["adjusted loss", "tuned threshold", "MFC-GAN", "anchored", *images.OTHERS]
    text_kinds = {"logistic": "Logistic", "bayes": "Naive Bayes"}
    return {
        "images": image_table("images", images.MAIN, [*images.SETS, "signals"], "fashion"),
        "others": image_table("images", compared, ["fashion"], "fashion"),
        "pretrained": image_table("pretrained", pretrained.MODELS, pretrained.SETS),
        "tables": markdown(on_tables),
        "wins": wins_table(runs),
        "missing": missing_table(),
        "text": markdown(scores_table(texts, texts.sampler.unique(), text_kinds)),
        "speed": speed_table(),
    }


def main() -> None:
    built = build_tables()
    page = re.sub(
        r"<!-- ([a-z ]+) -->\n(\|.*\n)*",
        lambda found: f"<!-- {found[1]} -->\n{built[found[1]]}\n",
        PAGE.read_text(encoding="utf-8"),
    )
    PAGE.write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main()
