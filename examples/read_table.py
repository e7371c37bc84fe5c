"""Read a CSV file for the examples, or say what is wrong with it."""

import sys
from pathlib import Path

import pandas as pd

# Digits, with whatever signs, separators, currency or unit people put around them.
AMOUNT = r"(?:\W|[A-Z]{3} )*\d[\d.,' \u00a0]*\D{0,5}"
FEW_VALUES = 20  # these serve as well as categories


def read_table(path: str, label: str) -> tuple[pd.DataFrame, pd.Series]:
    """Return the features and the label column."""
    try:
        header = pd.read_csv(path, nrows=0, skipinitialspace=True).columns
        if label not in header:
            sys.exit(f"{path} has no column {label!r}. {why_missing(path, label, header)}")
        frame = pd.read_csv(path, index_col=False, skipinitialspace=True)
    except UnicodeDecodeError as error:
        sys.exit(f"{path} is not UTF-8 text ({error}). Save it as CSV UTF-8.")
    except pd.errors.EmptyDataError:
        sys.exit(f"{path} is empty.")
    # Spreadsheets leave empty rows and columns behind.
    frame = frame.dropna(how="all")
    labels, frame = frame.pop(label), frame.dropna(axis=1, how="all")
    for name, column in frame.select_dtypes(exclude=["number", "bool"]).items():
        check_text(path, name, column.dropna().astype(str))
    return frame, labels


def check_text(path: str, name: str, cells: pd.Series) -> None:
    """One-hot coding keeps only a column's common values, which would lose all its amounts."""
    values = cells.drop_duplicates()
    if len(values) <= FEW_VALUES:
        return
    if values.str.fullmatch(AMOUNT).mean() > 0.5:
        odd = values[pd.to_numeric(values, errors="coerce").isna()]
        sys.exit(
            f"Column {name!r} of {path} holds amounts, but {odd.iloc[0]!r} is not a plain number. "
            "Write them as 1234.5, and leave missing ones empty."
        )
    if len(values) > len(cells) / 10:
        print(f"Column {name!r} is text of {len(values):,} values. Only its common ones are used.")


def why_missing(path: str, label: str, header: pd.Index) -> str:
    lines = Path(path).read_text(encoding="utf-8-sig").splitlines()[:20]
    found = next((number for number, line in enumerate(lines) if label in line), None)
    marks = [mark for mark in ";\t|" if mark in lines[found or 0]]
    if found:
        return f"It is named on line {found + 1}, so delete the title above that line."
    if marks:
        return f"The file seems to be split by {marks[0]!r}, so save it with commas."
    return f"The columns are {list(header)}."
