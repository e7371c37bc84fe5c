"""Decision trees as plain arrays, which a file can hold and no library version can change."""

import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from .._savable import Savable
from ..encoding import Coarsening


@dataclass(frozen=True)
class Tree:
    features: np.ndarray
    thresholds: np.ndarray
    branches: np.ndarray  # (nodes, 2); -1 at a leaf

    @classmethod
    def of(cls, fitted: Any, features: np.ndarray) -> "Tree":
        """``features`` gives the place in a whole row of each column that the tree saw."""
        tree = fitted.tree_
        branches = np.stack([tree.children_left, tree.children_right], axis=1)
        return cls(features[tree.feature.clip(min=0)], tree.threshold.copy(), branches)


STUMP = Tree(np.zeros(1, dtype=int), np.zeros(1), np.full((1, 2), -1))


class Forest(Savable):
    features: np.ndarray
    thresholds: np.ndarray
    branches: np.ndarray
    roots: np.ndarray

    @classmethod
    def of(cls, trees: list[Tree]) -> "Forest":
        roots = np.cumsum([0, *(len(tree.features) for tree in trees)])[:-1]
        branches = [
            np.where(t.branches < 0, -1, t.branches + r) for t, r in zip(trees, roots, strict=True)
        ]
        return cls(
            np.concatenate([tree.features for tree in trees]).astype(np.int32),
            np.concatenate([tree.thresholds for tree in trees]),
            np.concatenate(branches).astype(np.int32),
            roots,
        )

    def coarsened(self, coarsening: Coarsening, columns: np.ndarray | None = None) -> "Forest":
        """``columns`` has the table's column for each feature, if the two differ."""
        split_on = self.features if columns is None else columns[self.features]
        return dataclasses.replace(
            self, thresholds=coarsening.thresholds(split_on, self.thresholds)
        )

    def leaves(self, X: np.ndarray, rows: np.ndarray, trees: np.ndarray) -> np.ndarray:
        """Send each of ``X[rows]`` down the tree beside it."""
        nodes = self.roots[trees]
        active = np.arange(len(nodes))
        while len(active := active[self.branches[nodes[active], 0] >= 0]):
            at = nodes[active]
            goes_right = X[rows[active], self.features[at]] > self.thresholds[at]
            nodes[active] = self.branches[at, goes_right.astype(np.intp)]
        return nodes


@dataclass(frozen=True)
class Grouping:
    """One tree's task: put rows whose targets are alike in one leaf, going by their features."""

    X: np.ndarray
    features: np.ndarray
    targets: np.ndarray
    members: np.ndarray  # what a draw returns for each row


class Leaves(Savable):
    """Regression trees, with the real rows that reach each leaf."""

    forest: Forest
    members: np.ndarray  # leaf after leaf
    sizes: np.ndarray  # for each node

    @classmethod
    def fit(cls, groupings: Iterable[Grouping], leaf_size: int, min_gain: float = 0) -> "Leaves":
        """A split must explain ``min_gain`` rows' worth of one standardised target."""
        trees, members, sizes = [], [], []
        for task in groupings:
            tree, leaves = STUMP, np.zeros(len(task.X), dtype=int)
            if len(task.features) and task.targets.size and len(task.X) >= 2 * leaf_size:
                X = np.ascontiguousarray(task.X[:, task.features], dtype=np.float32)
                gain = min_gain / task.targets.size
                fitted = DecisionTreeRegressor(
                    min_samples_leaf=leaf_size, min_impurity_decrease=gain, random_state=0
                ).fit(X, task.targets, check_input=False)
                tree, leaves = Tree.of(fitted, task.features), fitted.tree_.apply(X)
            trees.append(tree)
            members.append(task.members[np.argsort(leaves, kind="stable")])
            sizes.append(np.bincount(leaves, minlength=len(tree.features)))
        return cls(
            Forest.of(trees), np.concatenate(members), np.concatenate(sizes).astype(np.int32)
        )

    def __post_init__(self) -> None:
        self.starts = self.sizes.cumsum() - self.sizes

    def draw(self, X: np.ndarray, trees: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Deal out each leaf's members in turn, in a random order.

        Independent draws would repeat some and miss others, and those clumps give new rows away.
        """
        leaves = self.forest.leaves(X, np.arange(len(X)), trees)
        used, leaf_of, n_rows = np.unique(leaves, return_inverse=True, return_counts=True)
        sizes = self.sizes[used]
        deck = _shuffled_places(np.arange(len(used)).repeat(sizes), sizes, rng)
        turns = _shuffled_places(leaf_of, n_rows, rng) % sizes[leaf_of]
        return self.members[self.starts[leaves] + deck[(sizes.cumsum() - sizes)[leaf_of] + turns]]


def _shuffled_places(groups: np.ndarray, sizes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Number the items of each group from 0, in a random order."""
    order, places = (
        np.argsort(groups + rng.random(len(groups)) / 2),
        np.empty(len(groups), dtype=int),
    )
    places[order] = np.arange(len(groups)) - (sizes.cumsum() - sizes)[groups[order]]
    return places
