"""Find the classes whose generated rows a judge takes for another class, and mend them."""

from collections.abc import Callable

import numpy as np
import torch

from ..rules import Donors
from ._guard import Check
from ._judge import Judge
from ._synthesizer import Adjustable, Synthesizer

Probe = Callable[[np.ndarray], np.ndarray]  # from labels to drafts


class Verdicts:
    """What the judge's votes on real, held-out rows say of its votes on generated ones."""

    min_recall = 0.75  # below this, the judge is too weak on a class to check it
    min_rows = 8
    most_margin, most_drop = 0.08, 0.45

    def __init__(self, votes: np.ndarray, labels: np.ndarray, is_exact: bool) -> None:
        sizes, own = np.bincount(labels), votes[np.arange(len(labels)), labels]
        self.recall = np.bincount(labels, votes.argmax(axis=1) == labels) / sizes
        # How many more of the generated rows than of the real ones may be foreign.
        # Harmless moves already lead a judge of pixels astray, however well it knows real images.
        errors = 1 - self.recall if is_exact else np.ones(len(sizes))
        self.margin = (0.02 + errors).clip(max=self.most_margin)
        self.harmless_drop = (10 * errors).clip(max=self.most_drop)
        # Where the classes do not overlap, any row that the judge gives to another one is wrong.
        self.is_sure = errors.max() < 0.03
        self.is_known = (self.recall >= self.min_recall) & (sizes >= self.min_rows)
        by_class = np.split(own[np.argsort(labels, kind="stable")], sizes.cumsum()[:-1])
        self.low, usual = np.array([np.quantile(shares, [0.1, 0.25]) for shares in by_class]).T
        # A merely unusual row splits the votes. A row of another class gives it a plain win.
        self.plain_win = (0.9 * usual).clip(0.5, 0.8)
        self.natural = np.bincount(labels, self.is_foreign(votes, labels)) / sizes

    def is_foreign(self, votes: np.ndarray, labels: np.ndarray) -> np.ndarray:
        rivals = votes.argmax(axis=1)
        return (rivals != labels) & (votes.max(axis=1) >= self.plain_win[rivals])

    def excess(self, votes: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Return each class's share of foreign rows, beyond that among its real ones.

        Rows that are merely not recognised count only once they are many.
        """
        n_classes = len(self.natural)
        n_rows = np.bincount(labels, minlength=n_classes).clip(min=1)
        foreign = np.bincount(labels, self.is_foreign(votes, labels), n_classes) / n_rows
        recall = np.bincount(labels, votes.argmax(axis=1) == labels, n_classes) / n_rows
        unknown = (self.recall - recall - self.harmless_drop) * np.isin(range(n_classes), labels)
        return np.maximum(foreign - self.natural, unknown)


class ClassCheck(Check):
    """Refuses a row of a failing class unless the judge knows it about as well as real ones."""

    judge: Judge
    least_votes: np.ndarray  # for each class; 0 for those that are left alone

    def forward(self, drafts: np.ndarray, labels: np.ndarray, real: Donors) -> np.ndarray:
        is_kept = self.least_votes[labels] == 0
        if len(rows := np.flatnonzero(~is_kept)):
            own = self.judge(drafts[rows])[np.arange(len(rows)), labels[rows]]
            is_kept[rows] = own >= self.least_votes[labels[rows]]
        return is_kept


def check_classes(
    judge: Judge,
    verdicts: Verdicts,
    synthesizer: Synthesizer,
    probes: list[Probe],
    labels: np.ndarray,
) -> list[Check]:
    """Weaken, for each failing class, the changes that are at fault. Return the check, if any."""

    def excess(classes: np.ndarray) -> np.ndarray:
        asked = labels[classes[labels]]
        return np.max([verdicts.excess(judge(probe(asked)), asked) for probe in probes], axis=0)

    is_asked = verdicts.is_known & np.isin(np.arange(judge.n_classes), labels)
    if not is_asked.any():
        return []
    # Three rows more than the margin allows for, so that a few probes cannot fail by chance.
    allowed = np.maximum(verdicts.margin, 3 / np.bincount(labels).max())
    if (is_failing := is_asked & (excess(is_asked) > allowed)).any():
        _weaken(synthesizer, is_failing, excess, allowed / 3)
    least_votes = np.where(
        is_failing, verdicts.low.clip(0.3, 0.85), 0.5 * (is_asked & verdicts.is_sure)
    )
    return [ClassCheck(judge, least_votes)] if least_votes.any() else []


def _weaken(
    synthesizer: Synthesizer,
    is_failing: np.ndarray,
    excess: Callable[[np.ndarray], np.ndarray],
    allowed: np.ndarray,
) -> None:
    """Turn every change off, then bring each back whole, or a third of it, if it does no harm."""
    parts = [part for part in synthesizer.modules() if isinstance(part, Adjustable) and part.knobs]
    for part in parts:
        whole = torch.from_numpy(~is_failing).to(part.kept_by_class)
        part.kept_by_class = whole[:, None].repeat(1, len(part.knobs))
    limit = excess(is_failing).clip(min=0) + allowed if parts else 0
    for part in parts:
        for knob in range(len(part.knobs)):
            is_open = is_failing.copy()
            for share in (1.0, 1 / 3, 0.0):
                part.kept_by_class[torch.from_numpy(is_open), knob] = share
                if not share or not (is_open := is_open & (excess(is_open) > limit)).any():
                    break
