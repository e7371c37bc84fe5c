"""The command line and result files that the benchmarks share."""

import argparse
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

RESULTS = Path(__file__).parent / "results"


def parse_arguments(
    description: str | None, samplers: Iterable[str], sets: Iterable[str] = ()
) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="a folder with images/ and tables/")
    parser.add_argument("--samplers", nargs="+", choices=list(samplers), default=list(samplers))
    if sets:
        parser.add_argument("--sets", nargs="+", default=list(sets))
    return parser.parse_args()


def record(benchmark: str, run: dict[str, Any], scores: dict[str, float]) -> None:
    """Append one line, so that several processes can share a benchmark."""
    line = json.dumps(run | {name: round(float(value), 4) for name, value in scores.items()})
    print(line, flush=True)
    RESULTS.mkdir(exist_ok=True)
    with open(RESULTS / f"{benchmark}.jsonl", "a", encoding="utf-8") as file:
        file.write(line + "\n")


def read(benchmark: str) -> pd.DataFrame:
    """A rerun replaces the earlier result of the same set, sampler and run."""
    runs = pd.read_json(RESULTS / f"{benchmark}.jsonl", lines=True)
    return runs.drop_duplicates(["set", "sampler", "run"], keep="last")
