"""A small forest, trained on real rows, that says when a row is plainly of another class."""

import dataclasses
import warnings
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.tree import DecisionTreeClassifier

from .._savable import Savable
from ..encoding import Coarsening
from ._forest import Forest, Tree


class Judge(Savable):
    describe: Any
    forest: Forest
    votes: np.ndarray  # the class that each node votes for
    n_classes: int

    @classmethod
    def fit(
        cls,
        describe: Any,
        X: np.ndarray,
        labels: np.ndarray,
        features: np.ndarray,
        n_rows: int,
        n_trees: int = 32,
    ) -> tuple["Judge", np.ndarray]:
        """Grow trees on some features of the described rows.

        Also return those rows' shares of the votes, each from trees that never saw it.
        """
        sizes, rng = np.bincount(labels), np.random.default_rng(0)
        # Each tree sees about two thirds of a small class, and not many more rows of a large one.
        chances = np.minimum(0.65, max(n_rows, min(3, n_rows / 16) * sizes.min()) / sizes)[labels]
        trees, votes, is_unseen = [], [], rng.random((len(X), n_trees)) > chances[:, None]
        is_unseen[0] &= ~is_unseen.all(axis=0)
        n_features = min(len(features), max(4, round(1.5 * len(features) ** 0.5)))
        for seed, seen in enumerate(~is_unseen.T):
            tree = DecisionTreeClassifier(max_features=n_features, random_state=seed)
            with config_context(skip_parameter_validation=True), warnings.catch_warnings():
                warnings.filterwarnings("ignore", "The number of unique classes")
                tree.fit(X[np.ix_(seen, features)], labels[seen], check_input=False)
            trees.append(Tree.of(tree, features))
            votes.append(tree.classes_[tree.tree_.value[:, 0].argmax(axis=1)])
        judge = cls(describe, Forest.of(trees), np.concatenate(votes).astype(np.int32), len(sizes))
        return judge, judge._shares(X, is_unseen)

    def coarsened(self, coarsening: Coarsening) -> "Judge":
        forest = self.forest.coarsened(coarsening, np.array(self.describe.columns))
        return dataclasses.replace(self, forest=forest)

    def __call__(self, quantized: np.ndarray) -> np.ndarray:
        """Return each row's share of the votes for each class."""
        return self._shares(
            self.describe(quantized), np.ones((len(quantized), len(self.forest.roots)), bool)
        )

    def _shares(self, X: np.ndarray, has_vote: np.ndarray) -> np.ndarray:
        rows, trees = np.nonzero(has_vote)
        votes = rows * self.n_classes + self.votes[self.forest.leaves(X, rows, trees)]
        counts = np.bincount(votes, minlength=len(X) * self.n_classes).reshape(len(X), -1)
        return (counts / has_vote.sum(axis=1, keepdims=True).clip(min=1)).astype(np.float32)
