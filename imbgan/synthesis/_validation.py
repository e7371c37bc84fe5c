"""Fit the class check's judges, and measure each on real rows that it has not seen."""

import functools
from typing import Any

import numpy as np

from ..encoding import ImageCodec, some_rows
from ._descriptions import CellFeatures, PixelFeatures, SignalFeatures
from ._judge import Judge
from ._telling import find_telling_features

GOOD_RECALL, FEW_IMAGES = 0.9, 30
MIN_OTHER_ROWS = 40  # among fewer, some feature sets a small class apart by chance


class Validation:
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


def fit_judges(
    codec: Any, quantized: np.ndarray, labels: np.ndarray, n_classes: int
) -> list[Validation]:
    """Return a judge of all the features, and any of a few that carry a class."""
    is_image = isinstance(codec, ImageCodec)

    @functools.cache
    def described(n_rows: int, most: int) -> tuple[Any, np.ndarray, np.ndarray]:
        rows = some_rows(quantized, labels, n_classes, n_rows, least=16, most=most)
        describe = _describer(codec, real := quantized[rows])
        return describe, describe(real), labels[rows]

    def fit(n_rows: int, most: int, rows_a_tree: int, features: Any = None) -> Validation:
        describe, X, own = described(n_rows, most)
        features = np.arange(X.shape[1]) if features is None else features
        return Validation(*Judge.fit(describe, X, own, features, rows_a_tree), own, not is_image)

    def sharpened(even: Validation, features: Any = None) -> Validation:
        """Between classes that hardly overlap, more of the common rows draw a sharper line."""
        if is_image or even.recall.min() < GOOD_RECALL or np.bincount(labels).max() < 300:
            return even
        sharp = fit(8000, 4000, 2000, features)
        return sharp if sharp.recall.min() >= GOOD_RECALL else even

    general = sharpened(fit(1600, 400, 64))
    sizes = np.bincount(labels)[:n_classes]
    is_rare = (sizes >= Validation.min_rows) & (sizes < sizes.max() / 2)
    is_rare &= sizes.sum() - sizes >= MIN_OTHER_ROWS
    is_doubted = general.recall < (GOOD_RECALL if is_image else 1)
    # With more images, the first judge has enough of them to find such features by itself.
    is_doubted &= is_rare & (sizes < (FEW_IMAGES if is_image else np.inf))
    if not len(doubted := np.flatnonzero(is_doubted)):
        return [general]
    features = find_telling_features(*described(1600, 400)[1:], doubted)
    if not len(features):
        return [general]
    validations = [general]
    for rows_a_tree in (400, 64, 16):  # fewer common rows move the line away from a small class
        narrow = sharpened(fit(1600, 400, rows_a_tree, features), features)
        # It speaks only for classes that those few features all but settle.
        narrow.is_known |= is_rare & (narrow.recall >= 0.5) & (narrow.false_alarms < 0.03)
        narrow.is_known &= narrow.false_alarms < 1 - GOOD_RECALL
        narrow.is_known &= ~np.any([other.is_known for other in validations[1:]], axis=0)
        narrow.is_sure &= narrow.is_known
        validations += [narrow] * bool(narrow.is_known[doubted].any())
        is_hopeless = (narrow.false_alarms > 1 - GOOD_RECALL) | (narrow.recall < 0.1)
        if (narrow.is_known | is_hopeless)[doubted].all():
            break
    return validations


def _describer(codec: Any, quantized: np.ndarray) -> Any:
    """Choose what a judge sees of each row."""
    if not isinstance(codec, ImageCodec):
        return CellFeatures(tuple(codec.learned) or (0,))
    return (SignalFeatures if codec.is_signal else PixelFeatures).fit(
        quantized, codec.low, codec.high
    )
