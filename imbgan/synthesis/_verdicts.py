"""What a judge's votes on real, held-out rows say of its votes on generated ones."""

import numpy as np

from ._judge import Judge


class Verdicts:
    min_recall = 0.75  # below this, the judge is too weak on a class to check its rows one by one
    min_rows, ample_rows = 3, 8
    most_margin, most_drop = 0.08, 0.45
    clear_difference = 4.0  # standard errors

    def __init__(self, judge: Judge, votes: np.ndarray, labels: np.ndarray, is_exact: bool) -> None:
        self.judge, self.sizes = judge, np.bincount(labels)
        sizes, own = self.sizes, votes[np.arange(len(labels)), labels]
        self.recall = np.bincount(labels, votes.argmax(axis=1) == labels) / sizes
        taken = np.zeros((len(sizes), len(sizes)))
        np.add.at(taken, (labels, votes.argmax(axis=1)), 1 / sizes[labels])
        self.false_alarms = (taken - np.diag(self.recall)).max(axis=0)  # in the likest class
        # How many more of the generated rows than of the real ones may be foreign.
        # Harmless moves already lead a judge of pixels astray, however well it knows real images.
        errors = 1 - self.recall if is_exact else np.ones(len(sizes))
        self.margin = (0.02 + errors).clip(max=self.most_margin)
        self.harmless_drop = (10 * errors).clip(max=self.most_drop)
        self.is_known = (self.recall >= self.min_recall) & (sizes >= self.min_rows)
        # Where the classes do not overlap, any row that the judge gives to another one is wrong.
        self.is_sure = self.is_known & (errors.max() < 0.03)
        by_class = np.split(own[np.argsort(labels, kind="stable")], sizes.cumsum()[:-1])
        self.low, usual = np.array([np.quantile(shares, [0.1, 0.25]) for shares in by_class]).T
        # A merely unusual row splits the votes. A row of another class gives it a plain win.
        self.plain_win = (0.9 * usual).clip(0.5, 0.8)
        self.natural = np.bincount(labels, self.is_foreign(votes, labels)) / sizes
        self.contrasts = _contrasts(votes, labels)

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

    def has_lost_label(self, votes: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Mark the classes that lean to another's side, or to no side, where the real ones lean
        clearly to their own. This goes by many rows' mean, so it needs only a weak judge."""
        (real, real_error), (made, error) = self.contrasts, _contrasts(votes, labels)
        is_clear = real > self.clear_difference * real_error
        is_swapped = (real > self.clear_difference / 2 * real_error) & (
            made < -self.clear_difference * error
        )
        is_clear &= np.isfinite(error)
        total, real_total = (np.where(is_clear, own, 0).sum(axis=1) for own in (made, real))
        return is_swapped.any(axis=1) | (is_clear.any(axis=1) & (total < real_total / 5))


def _contrasts(votes: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each pair of classes: how far apart their rows are in the votes for the one over the
    other, in standard deviations; and the standard error of that."""
    sizes = np.bincount(labels, minlength=votes.shape[1])
    leads = votes[np.arange(len(labels)), labels, None] - votes
    sums = np.zeros((2, len(sizes), len(sizes)))
    for total, values in zip(sums, (leads, leads**2), strict=True):
        np.add.at(total, labels, values)
    means, squares = sums / sizes.clip(min=1)[:, None]
    variances = (squares - means**2).clip(min=1e-4)
    with np.errstate(divide="ignore"):
        errors = np.sqrt(1 / sizes + 1 / sizes[:, None])
    return (means + means.T) / np.sqrt((variances + variances.T) / 2), errors
