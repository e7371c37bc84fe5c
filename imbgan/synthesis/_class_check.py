"""Find the classes whose generated rows a judge takes for another class, and mend them."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from ..encoding import Coarsening
from ._guard import Check
from ._judge import Judge
from ._mirror import Mirror
from ._synthesizer import Adjustable, Synthesizer
from ._validation import Validation

Probe = Callable[[np.ndarray], np.ndarray]  # from labels to rows
NEVER = 2.0  # more than all the votes
TONES = ("colour", "brightness")


class ClassCheck(Check):
    """Refuses a row of a failing class unless the judge knows it about as well as real ones."""

    judge: Judge
    least_votes: np.ndarray  # for each class; 0 for those that are left alone
    fault = "belong to another class"

    def coarsened(self, coarsening: Coarsening) -> Check:
        return dataclasses.replace(self, judge=self.judge.coarsened(coarsening))

    def __call__(self, quantized: np.ndarray, labels: np.ndarray, donors: Any = None) -> np.ndarray:
        is_kept = np.append(self.least_votes, 0)[labels] == 0  # the last stands for no class
        if len(rows := np.flatnonzero(~is_kept)):
            own = self.judge(quantized[rows])[np.arange(len(rows)), labels[rows]]
            is_kept[rows] = own >= self.least_votes[labels[rows]]
        return is_kept


def check_classes(
    validations: Sequence[Validation],
    synthesizer: Synthesizer,
    probes: list[Probe],
    labels: np.ndarray,
    is_one_colour: np.ndarray | bool,
) -> list[ClassCheck]:
    """Weaken, for each failing class, the changes that are at fault. Return any checks.

    A class that no judge knows well is still tested for having lost its label. If it has, no
    judge can pick out its good rows, so all of them are refused.
    """

    def votes_on(asked: np.ndarray) -> list[list[np.ndarray]]:
        made = [probe(asked) for probe in probes]
        return [[validation.judge(quantized) for quantized in made] for validation in validations]

    def excess(asked: np.ndarray, votes: list[list[np.ndarray]]) -> np.ndarray:
        """Return a share for each judge and class."""
        return np.array(
            [
                np.where(v.is_known, np.max([v.excess(own, asked) for own in each], axis=0), 0)
                for v, each in zip(validations, votes, strict=True)
            ]
        )

    def excess_of(classes: np.ndarray) -> np.ndarray:
        return excess(asked := labels[classes[labels]], votes_on(asked))

    # Three rows more than the margin allows for, so that a few probes cannot fail by chance.
    allowed = np.maximum(
        [validation.margin for validation in validations], 3 / np.bincount(labels).max()
    )
    votes = votes_on(labels)
    is_failing = excess(labels, votes) > allowed
    is_untested = ~np.any([validation.is_known for validation in validations], axis=0)
    is_lost = validations[0].has_lost_label(votes[0][0], labels)
    is_failing |= is_lost & [validation.is_known for validation in validations]
    parts = [part for part in synthesizer.modules() if isinstance(part, Adjustable) and part.knobs]
    if is_failing.any():
        _weaken(parts, is_failing.any(axis=0), excess_of, allowed / 3)
    _hold_back(parts, validations[0].sizes, is_one_colour)

    checks = []
    for validation, fails in zip(validations, is_failing, strict=True):
        least_votes = np.where(fails, validation.low.clip(0.3, 0.85), 0.5 * validation.is_sure)
        if validation is validations[0]:
            least_votes[is_lost & is_untested] = NEVER
        checks += [ClassCheck(validation.judge, least_votes)] * bool(least_votes.any())
    return checks


def _weaken(
    parts: list[Adjustable],
    is_failing: np.ndarray,
    excess: Callable[[np.ndarray], np.ndarray],
    allowed: np.ndarray,
) -> None:
    """Turn every change off, then bring each back whole, or a third of it, if it does no harm."""
    for part in parts:
        whole = torch.from_numpy(~is_failing).to(part.kept_by_class)
        part.kept_by_class = whole[:, None].repeat(1, len(part.knobs))
    limit = excess(is_failing).clip(min=0) + allowed if parts else 0
    for part in parts:
        for knob in range(len(part.knobs)):
            is_open = is_failing.copy()
            for share in (1.0, 1 / 3, 0.0):
                part.kept_by_class[torch.from_numpy(is_open), knob] = share
                if share:
                    is_open &= (excess(is_open) > limit).any(axis=0)
                if not is_open.any():
                    break


def _hold_back(
    parts: list[Adjustable], sizes: np.ndarray, is_one_colour: np.ndarray | bool
) -> None:
    """A few images alike in colour may owe their class to it, and two rows can show nothing."""
    is_blind, keeps_tones = sizes < Validation.min_rows, is_one_colour & (sizes > 1)
    for part in parts if (is_blind | keeps_tones).any() else ():
        if isinstance(part, Mirror):  # all the classes together have shown it to be harmless
            continue
        is_off = np.isin(part.knobs, TONES) & keeps_tones[:, None]
        most = np.where(is_blind, 1 / 3, 1)[:, None] * ~is_off
        kept = part.kept_for(torch.arange(len(sizes), device=part.kept_by_class.device))
        part.kept_by_class = kept.minimum(torch.from_numpy(most).to(kept))
