"""A small forest, trained on real rows, that says when a row is plainly of another class."""

import warnings

import numpy as np
from sklearn import config_context
from sklearn.tree import DecisionTreeClassifier

from ..nn import Part
from ._forest import Forest, Tree


class Judge(Part):
    describe: Part
    forest: Forest
    votes: np.ndarray  # the class that each node votes for
    n_classes: int

    @classmethod
    def fit(
        cls,
        describe: Part,
        drafts: np.ndarray,
        labels: np.ndarray,
        n_trees: int = 32,
        n_rows: int = 64,
    ) -> tuple["Judge", np.ndarray]:
        """Also return the real rows' shares of the votes, each from trees that never saw it."""
        X, sizes, rng = describe(drafts), np.bincount(labels), np.random.default_rng(0)
        # Each tree sees about two thirds of a small class, and not many more rows of a large one.
        chances = np.minimum(0.65, max(n_rows, 3 * sizes.min()) / sizes)[labels]
        trees, votes, is_unseen = [], [], rng.random((len(X), n_trees)) > chances[:, None]
        is_unseen[0] &= ~is_unseen.all(axis=0)
        n_features = min(X.shape[1], max(4, round(1.5 * X.shape[1] ** 0.5)))
        for seed, seen in enumerate(~is_unseen.T):
            tree = DecisionTreeClassifier(max_features=n_features, random_state=seed)
            with config_context(skip_parameter_validation=True), warnings.catch_warnings():
                warnings.filterwarnings("ignore", "The number of unique classes")
                tree.fit(X[seen], labels[seen], check_input=False)
            trees.append(Tree.of(tree, np.arange(X.shape[1])))
            votes.append(tree.classes_[tree.tree_.value[:, 0].argmax(axis=1)])
        judge = cls(describe, Forest.of(trees), np.concatenate(votes).astype(np.int32), len(sizes))
        return judge, judge._shares(X, is_unseen)

    def forward(self, drafts: np.ndarray) -> np.ndarray:
        """Return each row's share of the votes for each class."""
        return self._shares(
            self.describe(drafts), np.ones((len(drafts), len(self.forest.roots)), bool)
        )

    def _shares(self, X: np.ndarray, has_vote: np.ndarray) -> np.ndarray:
        rows, trees = np.nonzero(has_vote)
        votes = rows * self.n_classes + self.votes[self.forest.leaves(X, rows, trees)]
        counts = np.bincount(votes, minlength=len(X) * self.n_classes).reshape(len(X), -1)
        return (counts / has_vote.sum(axis=1, keepdims=True).clip(min=1)).astype(np.float32)
