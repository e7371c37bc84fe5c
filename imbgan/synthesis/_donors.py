"""Cells that no network makes: gaps, and categories of very many values."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from ..data import Table
from ..encoding import Coarsening, thin_classes
from ..rules import Donors
from ._forest import Grouping, Leaves
from ._guard import Check

LEAF_SIZE = 10
MIN_GAIN = 20  # far above what the best split of noise explains
MAX_ROWS, MAX_VALUES = 2**14, 2**22  # of each class
MAX_TARGETS, MAX_FEATURES = 16, 64


def donated_columns(table: Table, learned: list[int]) -> tuple[list[int], list[int]]:
    """Return the columns that donors give whole, and those in which they give only the gaps."""
    n_values = [len(column.values) for column in table.columns]
    others = [j for j, kind in enumerate(table.kinds) if kind != "identifier" and j not in learned]
    gaps = [j for j in learned if n_values[j] > len(table.columns[j].keys)]
    return [j for j in others if n_values[j] > 1], gaps


def donate(quantized: np.ndarray, donated: np.ndarray, whole: list[int], gaps: list[int]) -> None:
    """``donated`` has the ``whole`` columns, and then -1 wherever one of ``gaps`` is missing."""
    quantized[:, whole] = donated[:, : len(whole)]
    quantized[:, gaps] = np.where(donated[:, len(whole) :] < 0, -1, quantized[:, gaps])


class RandomDonors(Check):
    """Any real row of the class gives a new row its gaps and its many-valued cells."""

    whole: tuple[int, ...]
    gaps: tuple[int, ...]
    cells: np.ndarray
    labels: np.ndarray  # ascending

    @classmethod
    def fit(cls, table: Table, learned: list[int], labels: np.ndarray) -> "RandomDonors":
        (whole, gaps), order = donated_columns(table, learned), np.argsort(labels, kind="stable")
        return cls(tuple(whole), tuple(gaps), table.matrix[:, whole + gaps][order], labels[order])

    def __call__(self, quantized: np.ndarray, labels: np.ndarray, donors: Donors) -> bool:
        chosen = donors.rng.integers(*np.searchsorted(self.labels, [labels, labels + 1]))
        donate(quantized, self.cells[chosen], list(self.whole), list(self.gaps))
        return True


class MatchedDonors(Check):
    """A real row of the class gives them, and it is like the new one in whatever goes with them."""

    whole: tuple[int, ...]
    gaps: tuple[int, ...]
    leaves: Leaves  # a tree for each class

    @classmethod
    def fit(
        cls, table: Table, learned: list[int], labels: np.ndarray, n_classes: int
    ) -> list[Check]:
        whole, gaps = donated_columns(table, learned)
        if not whole and not gaps:
            return []
        related = _related_columns(table, whole, learned)

        def groupings() -> Iterator[Grouping]:
            limit = min(MAX_ROWS, max(256, MAX_VALUES // len(table.names)))
            for rows in thin_classes(labels, n_classes, limit):
                cells = table.matrix[rows]
                targets = np.c_[cells[:, related], cells[:, gaps[:MAX_TARGETS]] < 0]
                features = np.array([*related, *learned[: MAX_FEATURES * bool(gaps)]], dtype=int)
                yield Grouping(_filled(cells), features, _scores(targets), cells[:, whole + gaps])

        return [
            cls(
                tuple(whole),
                tuple(gaps),
                Leaves.fit(groupings(), LEAF_SIZE, MIN_GAIN / 10 if related else MIN_GAIN),
            )
        ]

    def __call__(self, quantized: np.ndarray, labels: np.ndarray, donors: Donors) -> bool:
        donate(
            quantized,
            self.leaves.draw(quantized, labels, donors.rng),
            list(self.whole),
            list(self.gaps),
        )
        return True

    def coarsened(self, coarsening: Coarsening) -> Check:
        kept = _places_kept(self.whole, coarsening)
        given, gaps = np.hsplit(self.leaves.members, [len(self.whole)])
        leaves = _coarsened(self.leaves, np.c_[given[:, kept], gaps.clip(max=0)], coarsening)
        return MatchedDonors(tuple(self.whole[i] for i in kept), self.gaps, leaves)


class SpreadCategories(Check):
    """Keeps a column such as a postcode from becoming the mark of a small class.

    Its few values in that class say little of its next one. So it is often taken from a like row of
    any class: as often as that predicts the class's own held-out values better.
    """

    columns: tuple[int, ...]
    shares: np.ndarray  # (classes, columns)
    leaves: Leaves

    @classmethod
    def fit(
        cls, table: Table, learned: list[int], labels: np.ndarray, n_classes: int
    ) -> list[Check]:
        many = [
            j
            for j, kind in enumerate(table.kinds)
            if kind == "category" and len(table.columns[j].keys) > 20
        ]
        shares = {j: _shares_from_all(table.matrix[:, j], labels, n_classes) for j in many}
        if not (columns := [j for j in many if shares[j].any()]):
            return []
        related = _related_columns(table, columns, [j for j in learned if j not in columns])
        cells = table.matrix[:: max(1, table.matrix.size // MAX_VALUES)]
        task = Grouping(cells, np.array(related), _scores(cells[:, related]), cells[:, columns])
        by_class = np.stack([shares[j] for j in columns], axis=1)
        return [cls(tuple(columns), by_class, Leaves.fit([task], LEAF_SIZE, MIN_GAIN / 10))]

    def __call__(self, quantized: np.ndarray, labels: np.ndarray, donors: Donors) -> bool:
        donated, own = (
            self.leaves.draw(quantized, labels * 0, donors.rng),
            quantized[:, self.columns],
        )
        is_spread = donors.rng.random((len(quantized), 1)) < self.shares[labels]
        quantized[:, self.columns] = np.where(is_spread & (own >= 0) & (donated >= 0), donated, own)
        return True

    def coarsened(self, coarsening: Coarsening) -> Check:
        kept = _places_kept(self.columns, coarsening)
        leaves = _coarsened(self.leaves, self.leaves.members[:, kept], coarsening)
        return SpreadCategories(tuple(self.columns[i] for i in kept), self.shares[:, kept], leaves)


def _places_kept(columns: tuple[int, ...], coarsening: Coarsening) -> list[int]:
    return [i for i, j in enumerate(columns) if j not in coarsening.kept.identifiers]


def _coarsened(leaves: Leaves, members: np.ndarray, coarsening: Coarsening) -> Leaves:
    return Leaves(leaves.forest.coarsened(coarsening), members, leaves.sizes)


def _shares_from_all(cells: np.ndarray, labels: np.ndarray, n_classes: int) -> np.ndarray:
    """Weigh a class's own frequencies against everyone's, by leave-one-out likelihood."""
    is_used = (cells >= 0) & (labels < n_classes)
    cells, labels = cells[is_used], labels[is_used]
    keys, own = np.unique(labels.astype(np.int64) << 32 | cells, return_counts=True)
    classes, sizes = keys >> 32, np.bincount(labels, minlength=n_classes)
    in_class = (own - 1) / (sizes[classes] - 1).clip(min=1)
    overall = (np.bincount(cells)[keys & 0xFFFFFFFF] - 1) / max(len(cells) - 1, 1)
    shares = np.full(n_classes, 0.5)
    for _ in range(30):  # expectation-maximisation
        from_all = shares[classes] * overall
        chances = from_all / (from_all + (1 - shares[classes]) * in_class + 1e-300)
        shares = np.bincount(classes, own * chances, n_classes) / sizes.clip(min=1)
    # A class that seldom meets a new value knows its own frequencies well enough.
    meets_new = np.bincount(classes, own == 1, n_classes) > 0.05 * sizes
    return shares * meets_new


def _related_columns(table: Table, categories: list[int], learned: list[int]) -> list[int]:
    """Return the learned columns that the categories explain best, well beyond chance."""
    cells = table.matrix[:: max(1, table.matrix.size // MAX_VALUES)]
    scores, explained = _scores(cells[:, learned]), np.zeros(len(learned))
    for j in categories[:MAX_TARGETS]:
        groups, sizes = np.unique(cells[:, j], return_inverse=True, return_counts=True)[1:]
        sums = sparse.csr_array((np.ones(len(cells)), (groups, np.arange(len(cells))))) @ scores
        between, n_free = (sums**2 / sizes[:, None]).sum(axis=0), len(sizes) - 1
        is_clear = between > n_free + 6 * np.sqrt(2 * n_free)
        explained = np.maximum(
            explained, is_clear * (between - n_free) / max(len(cells) - n_free, 1)
        )
    return [learned[i] for i in np.argsort(-explained)[:4] if explained[i] > 0.05]


def _filled(cells: np.ndarray) -> np.ndarray:
    """Rows have no gaps yet, so the trees must not go by them."""
    filled, rng = cells.copy(), np.random.default_rng(0)
    for column in filled.T:
        if 0 < (is_gap := column < 0).sum() < len(column):
            column[is_gap] = rng.choice(column[~is_gap], is_gap.sum())
    return filled


def _scores(values: np.ndarray) -> np.ndarray:
    return (values - values.mean(axis=0)) / values.std(axis=0).clip(min=1e-9)
