"""Read a file of format version 2 as version 3.

Such a file holds every value of a column, and real rows to fall back on. Version 3 can express
both, so the sampler gives the rows that it gave.
"""

from collections.abc import Callable
from typing import Any

from torch import Tensor

from ..data import Scale
from ._plain import JOINERS, RECORDS, build_part, from_plain

RULES = ("ClassConstant", "Dependency", "LinearTie", "NeverTogether", "OneHotGroup", "Order")
NEW_FIELDS: dict[str, dict[str, Any]] = {
    "table codec": {"forms": {}, "aliases": {}},
    "image codec": {"channel_levels": (), "marks": ()},
    "image layout": {"discrete": ()},
    "signal layout": {"discrete": ()},
    "identifier": {"repeats": False},
}


def read_version_2(sections: dict[str, Any]) -> dict[str, Any]:
    joiners: dict[str, Any] = JOINERS | {"part": part_upgrader(), "record": upgrade_record}
    return {name: from_plain(plain, joiners) for name, plain in sections.items()}


def part_upgrader() -> Callable[..., Any]:
    """Return a function that builds each of a file's parts in turn, the inner ones first."""
    scales: dict[int, Scale] = {}  # each rule held its own columns' values, and then NaN

    def join_part(kind: str, settings: dict[str, Any], tensors: dict[str, Tensor]) -> Any:
        values = {}
        if kind == "Order":
            values = {settings[end]: settings.pop(f"{end}_values") for end in ("lower", "upper")}
        if kind == "LinearTie":
            columns = *settings["terms"], settings["column"]
            values = dict(zip(columns, settings.pop("values"), strict=True))
            settings |= {"pull": 1.0, "lever": None}
        scales.update({j: Scale.of(own[:-1]) for j, own in values.items()})
        if kind == "RuleSet":
            settings["scales"] = dict(scales)
            scales.clear()
        return upgrade_part(kind, settings, tensors)

    return join_part


def upgrade_part(kind: str, settings: dict[str, Any], tensors: dict[str, Tensor]) -> Any:
    if kind in RULES:
        settings["exempt"] = ()
    if kind in ("ImageAugmenter", "SignalAugmenter"):
        settings.setdefault("discrete", ())
    if kind == "Marginals":
        settings.setdefault("ample_rows", 0)
    if kind == "Guard":
        donors, labels = settings.pop("real"), settings.pop("real_labels")
        settings |= {"donors": donors, "donor_labels": labels, "most_in_vain": 0, "may_copy": True}
    return build_part(kind, settings, tensors)


def upgrade_record(name: str, fields: dict[str, Any]) -> Any:
    return RECORDS[name](**fields, **NEW_FIELDS.get(name, {}))
