"""Warnings for fits that would otherwise fail quietly."""

import numpy as np
import torch

from .._warnings import GeneratorWarning, SmallClassWarning, warn
from ..data import LabelCodec, column_names
from ..encoding import ClassRows, Codec
from ..nn import RandomSource
from ..synthesis import NEVER
from ._model import Model, checked

TINY_CLASS = 5
# These limits are shares of a real variance.
COLLAPSED_BELOW = 0.01
FULL_SIZE_COLLAPSED_BELOW = 0.15  # a large generator's one image of a class still flickers
ASTRAY_ABOVE = 1.0


def warn_of_small_classes(labels: LabelCodec, counts: np.ndarray) -> None:
    if small := np.flatnonzero(counts <= TINY_CLASS).tolist():
        sizes = ", ".join(f"class {labels.name_of(k)} has only {counts[k]} row(s)" for k in small)
        warn(
            f"Too few rows to learn much from: {sizes}. Added rows will stay close to those.",
            SmallClassWarning,
        )


def warn_of_lost_classes(model: Model) -> None:
    checks = model.class_checks
    if lost := [int(k) for check in checks for k in np.flatnonzero(check.least_votes == NEVER)]:
        warn(
            f"Asked for class {', '.join(map(model.labels.name_of, lost))}, the generator draws "
            "another class, so fit_resample adds copies in its place. Try more n_steps, or "
            "MFCGANSampler.",
            GeneratorWarning,
        )


def warn_of_withheld_columns(codec: Codec) -> None:
    """Columns of mostly distinct values are plainly no categories, so they need no word."""
    if withheld := [j for j, kind in codec.identifiers.items() if kind.repeats]:
        names = [column_names(codec.template)[j] for j in withheld]
        warn(
            f"sample gives none of the real values of {names}, which are too many or too rare to "
            "be sure that they name no one. To keep them, list the columns in "
            "categorical_features."
        )


@torch.no_grad()
def warn_of_failed_classes(model: Model, data: ClassRows) -> None:
    """Compare the mean and spread of each class's generated rows with its real ones.

    The rows are those that a critic sees, since the output steps would hide a collapse.
    """
    source, labels, random = model.synthesizer, model.labels, RandomSource(0, data.device)
    n_rows = min(256, max(32, 2**22 // data.encoded.row_size))
    some = data.encoded[:: max(1, len(data.encoded) // n_rows)]
    overall = some.flatten(1).var(0, correction=0).sum()
    n_probes = min(64, max(8, 2**20 // data.encoded.row_size))
    least = FULL_SIZE_COLLAPSED_BELOW if source.is_full_size() else COLLAPSED_BELOW
    collapsed, astray = [], []
    for class_index in model.judged:
        real = data.group(class_index, max_values=2**19, min_rows=32).flatten(1)
        asked = torch.full((n_probes,), class_index, device=data.device)
        fake = checked(source(asked, random)).flatten(1)
        spread = real.var(0, correction=0).sum()
        if len(real) > TINY_CLASS and fake.var(0).sum() < least * spread - 1e-6:
            collapsed.append(labels.name_of(class_index))
        if (fake.mean(0) - real.mean(0)).square().sum() > ASTRAY_ABOVE * max(
            spread, overall
        ) + 1e-3:
            astray.append(labels.name_of(class_index))
    faults = {
        "has collapsed for class {}: its rows hardly vary": collapsed,
        "has not learned class {}: its rows lie far from the real ones": astray,
    }
    for fault, names in faults.items():
        if names:
            warn(
                f"The generator {fault.format(', '.join(names))}. "
                "Try more n_steps or a lower learning_rate.",
                GeneratorWarning,
            )
