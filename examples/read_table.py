"""Read a CSV file for the examples, or say what is wrong with it."""

import sys
from pathlib import Path

import pandas as pd


def read_table(path: str, label: str) -> tuple[pd.DataFrame, pd.Series]:
    """Return the features and the label column."""
    header = pd.read_csv(path, nrows=0).columns
    if label in header:
        frame = pd.read_csv(path)
        return frame, frame.pop(label)
    lines = Path(path).read_text(encoding="utf-8-sig").splitlines()[:20]
    found = next((number for number, line in enumerate(lines) if label in line), None)
    marks = [mark for mark in ";\t|" if mark in lines[found or 0]]
    if found:
        cause = f"It is named on line {found + 1}, so delete the title above that line."
    elif marks:
        cause = f"The file seems to be split by {marks[0]!r}, so save it with commas."
    else:
        cause = f"The columns are {list(header)}."
    sys.exit(f"{path} has no column {label!r}. {cause}")
