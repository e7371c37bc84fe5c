"""Amounts and dates that were loaded as text: read them, and write new ones that look the same."""

import dataclasses
import datetime
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

MIN_AMOUNTS, MIN_DATES = 10, 3  # fewer distinct values serve as well as categories
N_PROBES, N_EXAMPLES = 5, 200
UNITS = re.compile(r"[$€£¥₹%\s]")
GROUPED = {
    ".": re.compile(r"[-+]?(\d{1,3}(,\d{3})+|\d+)(\.\d+)?"),
    ",": re.compile(r"[-+]?(\d{1,3}(\.\d{3})+|\d+)(,\d+)?"),
}
AMOUNT_PARTS = re.compile(r"(\D*?)([\d.,]+)(\D*)")
ISO_PARTS = re.compile(r"\d{4}-\d\d-\d\d(?:(.)\d\d(:\d\d)?(:\d\d)?(\.\d+)?(Z|[-+][\d:]+)?)?")
DAYS = [
    *(mark.join(order) for mark in "/.-" for order in (["%d", "%m", "%Y"], ["%m", "%d", "%Y"])),
    *("%d/%m/%y", "%m/%d/%y", "%Y/%m/%d", "%Y.%m.%d", "%Y-%m-%d", "%Y-%m"),
    *("%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%d %B %Y", "%B %d, %Y"),
]
TIMES = ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"]
EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)


class TextFormat:
    is_date: ClassVar[bool]

    def parse(self, text: Any) -> float:
        """Dates are seconds since 1970."""
        raise NotImplementedError

    def write(self, amount: float) -> str:
        raise NotImplementedError

    def styled(self, examples: list[str]) -> "TextFormat":
        """Return a format that writes as the examples are written."""
        raise NotImplementedError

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


@dataclass(frozen=True)
class AmountText(TextFormat):
    point: str = ""  # empty for whatever ``float`` reads
    around: tuple[str, str] = ("", "")
    around_negative: tuple[str, str] = ("-", "")
    least_digits: int = 1
    least_decimals: int = 0
    is_grouped: bool = False
    is_date = False

    def parse(self, text: Any) -> float:
        if not self.point:
            return float(text)
        digits = UNITS.sub("", text)
        is_phone_number = re.search(r"\d\s+\d|^\+", text)
        if not GROUPED[self.point].fullmatch(digits) or is_phone_number:
            raise ValueError(f"could not read {text!r} as an amount")
        return float(digits.replace(self._comma, "").replace(",", "."))

    def write(self, amount: float) -> str:
        whole, _, decimals = np.format_float_positional(abs(amount), trim="-").partition(".")
        whole = f"{int(whole):,}".replace(",", self._comma) if self.is_grouped else whole
        decimals = decimals.ljust(self.least_decimals, "0")
        digits = whole.zfill(self.least_digits) + (self.point or ".") * bool(decimals) + decimals
        return digits.join(self.around_negative if amount < 0 else self.around)

    def styled(self, examples: list[str]) -> TextFormat:
        parts = [match.groups() for match in map(AMOUNT_PARTS.fullmatch, examples) if match]
        if not parts:
            return self
        counts = Counter((before, after) for before, _, after in parts)
        arounds = [around for around, _ in counts.most_common()]
        plain = next((around for around in arounds if "-" not in around[0]), self.around)
        signed = next((a for a in arounds if "-" in a[0]), (f"-{plain[0]}", plain[1]))
        numbers = [digits.partition(self.point or ".") for _, digits, _ in parts]
        return dataclasses.replace(
            self,
            around=plain,
            around_negative=signed,
            least_digits=max(len(whole) if whole[:1] == "0" else 1 for whole, _, _ in numbers),
            least_decimals=min(len(decimals) for _, _, decimals in numbers),
            is_grouped=any(self._comma in whole for whole, _, _ in numbers),
        )

    @property
    def _comma(self) -> str:
        return "." if self.point == "," else ","


@dataclass(frozen=True)
class DateText(TextFormat):
    pattern: str
    is_date = True

    def parse(self, text: Any) -> float:
        return _seconds(datetime.datetime.strptime(text.strip(), self.pattern))

    def write(self, amount: float) -> str:
        return (EPOCH + datetime.timedelta(seconds=amount)).strftime(self.pattern)

    def styled(self, examples: list[str]) -> TextFormat:
        return self


@dataclass(frozen=True)
class IsoText(TextFormat):
    separator: str = "T"
    length: int = 19  # without the zone
    zone: str = ""
    is_date = True

    def parse(self, text: Any) -> float:
        if "-" not in text[4:6]:  # eight digits alone are more likely a code
            raise ValueError(f"could not read {text!r} as a date")
        return _seconds(datetime.datetime.fromisoformat(text.strip()))

    def write(self, amount: float) -> str:
        local = EPOCH + datetime.timedelta(seconds=amount - self.parse(f"1970-01-01T00{self.zone}"))
        text = local.replace(tzinfo=None).isoformat(self.separator, "microseconds")
        return text.ljust(self.length, "0")[: self.length] + self.zone

    def styled(self, examples: list[str]) -> TextFormat:
        matches = [match for text in examples if (match := ISO_PARTS.fullmatch(text.strip()))]
        if not matches:
            return self
        longest = max(matches, key=lambda match: len(match[0]))
        zone = longest[5] or ""
        return IsoText(longest[1] or "T", len(longest[0]) - len(zone), zone)


def find_format(texts: Sequence[Any], name: Any) -> tuple[TextFormat, np.ndarray] | None:
    """Return the format of a column's distinct texts, and their values, if they have one."""
    if not (found := _read_amounts(texts) or _read_dates(texts, name)):
        return None
    readable = np.flatnonzero(~np.isnan(found[1]))
    examples = [str(texts[i]) for i in readable[:: len(readable) // N_EXAMPLES + 1]]
    return found[0].styled(examples), found[1]


def _read_amounts(texts: Sequence[Any]) -> tuple[TextFormat, np.ndarray] | None:
    for point in ("", *GROUPED) if len(texts) >= MIN_AMOUNTS else ():
        if (numbers := (found := AmountText(point)).read(texts)) is not None:
            # Plain whole numbers with no gaps were made text on purpose: postcodes or ids.
            return None if not point and (numbers % 1 == 0).all() else (found, numbers)
    return None


def _read_dates(texts: Sequence[Any], name: Any) -> tuple[TextFormat, np.ndarray] | None:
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
    for found in (IsoText(), *map(DateText, patterns)):
        if (numbers := found.read(texts)) is not None:
            yield found, numbers
            if isinstance(found, IsoText) and not np.isnan(numbers).any():
                return


def _seconds(stamp: datetime.datetime) -> float:
    return stamp.replace(tzinfo=stamp.tzinfo or datetime.UTC).timestamp()
