"""Cross-validation for partly labelled data."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedKFold
from sklearn.utils import check_consistent_length

from ..data import read_labels


class LabeledStratifiedKFold(StratifiedKFold):
    """Stratified folds of the labelled rows, with every unlabelled row in every training fold.

    In a test fold, unlabelled rows would count as a class that no model predicts.

    Parameters
    ----------
    n_splits : int, default=5
        Number of folds.
    unlabeled : scalar, default=-1
        The value of ``y`` that means "no label". Give the sampler the same one.
    shuffle : bool, default=False
        Shuffle each class before splitting it.
    random_state : int, RandomState or None, default=None
        Seed of the shuffle.

    Examples
    --------
    >>> from imbgan import LabeledStratifiedKFold
    >>> y = [0, 0, 1, 1, -1]
    >>> for train, test in LabeledStratifiedKFold(2, unlabeled=-1).split(y, y):
    ...     print(train, test)
    [1 3 4] [0 2]
    [0 2 4] [1 3]
    """

    def __init__(
        self,
        n_splits: int = 5,
        *,
        unlabeled: Any = -1,
        shuffle: bool = False,
        random_state: Any = None,
    ) -> None:
        super().__init__(n_splits, shuffle=shuffle, random_state=random_state)
        self.unlabeled = unlabeled

    def split(self, X: Any, y: Any, groups: Any = None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the positions of each fold's training and test rows."""
        check_consistent_length(X, y)
        labels, _, class_indices = read_labels(y, self.unlabeled)
        labelled = np.flatnonzero(class_indices < len(labels.classes))
        for _, test in super().split(labelled, class_indices[labelled]):
            yield np.setdiff1d(np.arange(len(class_indices)), labelled[test]), labelled[test]
