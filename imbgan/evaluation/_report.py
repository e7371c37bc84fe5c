"""A small table of figures that prints well."""

from collections.abc import Iterator, Mapping
from typing import Any

from .._optional import require


class Report(Mapping[Any, dict[str, Any]]):
    """Figures by row and then by column, as in ``report["fraud"]["f1"]``."""

    summary: "Report | None" = None
    _footnote = ""

    def __init__(
        self,
        title: str,
        rows: dict[Any, dict[str, Any]],
        summary: "Report | None" = None,
        footnote: str = "",
    ) -> None:
        self._footnote = footnote
        self._title, self._rows, self.summary = title, rows, summary

    def __getitem__(self, row: Any) -> dict[str, Any]:
        return self._rows[row]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def to_frame(self) -> Any:
        """Return the figures as a pandas ``DataFrame``."""
        pd = require("pandas", "to_frame")
        return pd.DataFrame(list(self.values()), pd.Index(list(self), name=self._title))

    def _cells(self, row: Any) -> dict[str, str]:
        return {column: _format(value) for column, value in self[row].items()}

    def __repr__(self) -> str:
        lines = [[self._title, *self._cells(next(iter(self)))]]
        lines += [[str(row), *self._cells(row).values()] for row in self]
        first, *rest = (max(map(len, column)) for column in zip(*lines, strict=True))
        table = "\n".join(
            "  ".join([name.ljust(first), *map(str.rjust, cells, rest)]) for name, *cells in lines
        )
        return "\n\n".join(str(part) for part in (table, self.summary, self._footnote) if part)


def _format(value: Any) -> str:
    if isinstance(value, tuple):
        return ", ".join(value) or "-"
    return f"{value:.3f}" if isinstance(value, float) else str(value)
