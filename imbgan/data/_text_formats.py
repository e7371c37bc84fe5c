"""Amounts and dates that were loaded as text."""

import datetime
import functools
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

MIN_AMOUNTS, MIN_DATES = 10, 3  # fewer distinct values serve as well as categories
N_PROBES = 5
UNITS = re.compile(r"[$€£¥₹%\s]")
GROUPED = {
    ".": re.compile(r"[-+]?(\d{1,3}(,\d{3})+|\d+)(\.\d+)?"),
    ",": re.compile(r"[-+]?(\d{1,3}(\.\d{3})+|\d+)(,\d+)?"),
}
DAYS = [
    *(mark.join(order) for mark in "/.-" for order in (["%d", "%m", "%Y"], ["%m", "%d", "%Y"])),
    *("%d/%m/%y", "%m/%d/%y", "%Y/%m/%d", "%Y.%m.%d", "%Y-%m-%d", "%Y-%m"),
    *("%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%d %B %Y", "%B %d, %Y"),
]
TIMES = ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"]


@dataclass(frozen=True)
class TextFormat:
    parse: Callable[[Any], float]  # dates are seconds since 1970
    is_date: bool

    def read(self, texts: Sequence[Any]) -> np.ndarray | None:
        """Allow one mark, such as a blank or ``"?"``, for a missing value."""
        numbers, marks = np.full(len(texts), np.nan), set()
        for i, text in enumerate(texts):
            try:
                numbers[i] = self.parse(text)
            except (ValueError, TypeError, AttributeError):
                marks.add(str(text).strip())
                if len(marks) > 1:
                    return None
        return None if np.isinf(numbers).any() or np.isnan(numbers).all() else numbers


def find_format(texts: Sequence[Any], name: Any) -> tuple[TextFormat, np.ndarray] | None:
    """Return the format of a column's distinct texts, and their values, if they have one."""
    if len(texts) >= MIN_AMOUNTS:
        parsers: list[Any] = [functools.partial(_parse_amount, point) for point in GROUPED]
        for parse in (float, *parsers):
            if (numbers := (found := TextFormat(parse, False)).read(texts)) is not None:
                # Plain whole numbers with no gaps were made text on purpose: postcodes or ids.
                return None if parse is float and (numbers % 1 == 0).all() else (found, numbers)
    readings = list(_date_readings(texts)) if len(texts) >= MIN_DATES else []
    # A reading in the wrong order may take the one date that it cannot read for a mark.
    fewest_gaps = min((np.isnan(numbers).sum() for _, numbers in readings), default=0)
    readings = [reading for reading in readings if np.isnan(reading[1]).sum() == fewest_gaps]
    for _, other in readings[1:]:
        if np.nanmax(gaps := np.abs(other - readings[0][1])):
            raise ValueError(
                f"Column {name!r} holds dates such as {texts[int(np.nanargmax(gaps))]!r}, whose "
                "day order is ambiguous. Convert it to dates with the right format, or name it in "
                "categorical_features."
            )
    return next(iter(readings), None)


def _date_readings(texts: Sequence[Any]) -> Iterator[tuple[TextFormat, np.ndarray]]:
    if sum(bool(re.search(r"\d\D.*\d", str(text))) for text in texts[:N_PROBES]) < MIN_DATES - 1:
        return
    patterns = map("".join, itertools.product(DAYS, TIMES))
    parsers: list[Any] = [functools.partial(_parse_date, pattern) for pattern in patterns]
    for parse in (_parse_iso, *parsers):
        if (numbers := (found := TextFormat(parse, True)).read(texts)) is not None:
            yield found, numbers
            if parse is _parse_iso and not np.isnan(numbers).any():
                return


def _parse_amount(point: str, text: str) -> float:
    digits = UNITS.sub("", text)
    if not GROUPED[point].fullmatch(digits) or re.search(r"\d\s+\d|^\+", text):  # a phone number
        raise ValueError(f"could not read {text!r} as an amount")
    return float(digits.replace("," if point == "." else ".", "").replace(",", "."))


def _parse_iso(text: str) -> float:
    if "-" not in text[4:6]:  # eight digits alone are more likely a code
        raise ValueError(f"could not read {text!r} as a date")
    return _seconds(datetime.datetime.fromisoformat(text.strip()))


def _parse_date(pattern: str, text: str) -> float:
    return _seconds(datetime.datetime.strptime(text.strip(), pattern))


def _seconds(stamp: datetime.datetime) -> float:
    return stamp.replace(tzinfo=stamp.tzinfo or datetime.UTC).timestamp()
