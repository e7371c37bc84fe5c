"""Choose how often each class is trained on: by two skorch callbacks, or by class_balance."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from sklearn.metrics import f1_score
from skorch.callbacks import Callback
from skorch.dataset import unpack_data
from torch.utils.data import Dataset, Subset

from .. import _constraints as allowed
from .._constraints import check_parameters, param
from .._seeding import resolve_seed
from ._dataset import read_class_indices
from ._loss import first_output
from ._networks import is_pooled

CLASS_BALANCE, MOST_ADDED = 0.5, 1 / 3
MAX_SCORED_ROWS = 256  # of each class


class ClassShares(Callback, ABC):
    """Draws each epoch's rows with replacement, so that each class has its share.

    skorch gives a callback no say in its loader, and changing the net's parameters would outlive a
    failed fit. So a second loader, with the net's own settings, refills each training batch.
    """

    random_state: Any

    @abstractmethod
    def _weigh_classes(self, net: Any, train: Dataset, valid: Dataset | None) -> np.ndarray: ...

    def initialize(self) -> Self:
        check_parameters(self)
        self.rng_: np.random.Generator | None = None
        self.shares_: list[np.ndarray] = []
        return self

    def on_train_begin(self, net: Any, **kwargs: Any) -> None:
        self.labels_: np.ndarray | None = None
        if self.rng_ is None:
            seed = (
                getattr(net, "random_state", None)
                if self.random_state is None
                else self.random_state
            )
            self.rng_ = np.random.default_rng(resolve_seed(seed))

    def on_epoch_begin(
        self, net: Any, dataset_train: Any = None, dataset_valid: Any = None, **kwargs: Any
    ) -> None:
        assert self.rng_ is not None
        if self.labels_ is None:
            self.labels_ = read_class_indices(dataset_train)
            if self.labels_.ndim > 1:
                raise ValueError(f"{type(self).__name__} needs one class for each row.")
            self.classes_, self.counts_ = np.unique(self.labels_, return_counts=True)
        weights = self._weigh_classes(net, dataset_train, dataset_valid)
        self.shares_.append(weights / weights.sum())
        chances = (self.shares_[-1] / self.counts_)[self.classes_.searchsorted(self.labels_)]
        drawn = self.rng_.choice(len(chances), len(chances), p=chances)
        self.batches_ = iter(net.get_iterator(Subset(dataset_train, drawn.tolist()), training=True))

    def on_batch_begin(
        self, net: Any, batch: Any = None, training: bool = False, **kwargs: Any
    ) -> None:
        if not training:
            return
        if not isinstance(batch, list):
            raise TypeError(
                f"{type(self).__name__} needs each batch to be a list [X, y], as torch's default "
                f"collate_fn makes it. Got a {type(batch).__name__}."
            )
        batch[:] = next(self.batches_)

    def __getstate__(self) -> dict[str, Any]:
        """A loader in mid-epoch does not pickle, and the next epoch makes a new one."""
        return {name: value for name, value in vars(self).items() if name != "batches_"}


@dataclass(eq=False, repr=False)
class BalancedBatches(ClassShares):
    """A skorch callback that trains on the rare classes more often. It needs no sampler.

    Parameters
    ----------
    class_balance : float, default=1
        Each class is drawn in proportion to ``count ** (1 - class_balance)``: 0 gives the natural
        frequencies and 1 gives equal shares.
    random_state : int, numpy generator or None, default=None
        ``None`` takes the net's own ``random_state``, if it has one.

    Attributes
    ----------
    shares_ : list of ndarray
        For each epoch, each class's expected share of the rows.
    """

    class_balance: float = param(1.0, allowed.SHARE)
    random_state: Any = param(None, allowed.RANDOM_STATE)

    def _weigh_classes(self, net: Any, train: Dataset, valid: Dataset | None) -> np.ndarray:
        return self.counts_ ** (1.0 - self.class_balance)


@dataclass(eq=False, repr=False)
class DynamicSampling(ClassShares):
    """A skorch callback that trains most on the classes with the lowest F1.

    Each epoch gives a class a share of the rows in proportion to ``1 - F1 + floor``. F1 is taken
    on the rows that the net's ``train_split`` holds out, or on its training rows if there are none.
    The first epoch has equal shares.

    Parameters
    ----------
    floor : float, default=0.1
        Keeps a class with a perfect F1 in training. The larger it is, the more equal the shares.
    random_state : int, numpy generator or None, default=None
        ``None`` takes the net's own ``random_state``, if it has one.

    Attributes
    ----------
    shares_ : list of ndarray
        For each epoch, each class's expected share of the rows.
    """

    floor: float = param(0.1, allowed.POSITIVE)
    random_state: Any = param(None, allowed.RANDOM_STATE)

    def _weigh_classes(self, net: Any, train: Dataset, valid: Dataset | None) -> np.ndarray:
        if not self.shares_:
            return np.ones(len(self.classes_))
        scored, labels = (
            (train, self.labels_) if valid is None else (valid, read_class_indices(valid))
        )
        assert self.rng_ is not None
        assert labels is not None
        members = [np.flatnonzero(labels == label) for label in np.unique(labels)]
        chosen = [self.rng_.permutation(rows)[:MAX_SCORED_ROWS] for rows in members]
        truth, predicted = _predict(net, Subset(scored, np.concatenate(chosen).tolist()))
        # A thinned class's rows count for those left out, so that precision is the whole set's.
        weights = np.array(
            [len(rows) / len(few) for rows, few in zip(members, chosen, strict=True)]
        )
        weights = weights[np.unique(labels).searchsorted(truth)]
        f1 = f1_score(
            truth,
            predicted,
            labels=self.classes_,
            average=None,
            sample_weight=weights,
            zero_division=0,
        )
        return 1 - f1 + self.floor


def _predict(net: Any, dataset: Dataset) -> tuple[np.ndarray, np.ndarray]:
    truth, predicted = [], []
    for batch in net.get_iterator(dataset, training=False):
        output = first_output(net.evaluation_step(batch))
        # skorch's binary classifier gives one logit.
        predicted.append((output.argmax(1) if output.ndim > 1 else output > 0).cpu().long())
        truth.append(unpack_data(batch[:2])[1].cpu().long().flatten())
    return torch.cat(truth).numpy(), torch.cat(predicted).numpy()


def row_draws(cnn: Any, targets: np.ndarray, n_real: int) -> np.ndarray | None:
    """Return None where rows are drawn as they are, or in a way of the user's own.

    Added rows get a bounded share, or they would crowd out the real ones.
    """
    loader = cnn.get_params_for("iterator_train")
    is_users = any(isinstance(callback, ClassShares) for _, callback in cnn.callbacks_) or (
        {"sampler", "batch_sampler"} & loader.keys() or not loader.get("shuffle", True)
    )
    is_taken = is_users or targets.ndim > 1 or cnn.iterator_train is not torch.utils.data.DataLoader
    if cnn.class_balance == "auto":
        balance = CLASS_BALANCE if is_pooled(cnn) and not is_taken else 0
    elif (balance := cnn.class_balance) and is_taken:
        raise ValueError(
            "class_balance needs one class for each image, and no other way to draw them."
        )
    if not balance:
        return None
    real, n_added = targets[:n_real], len(targets) - n_real
    draws = np.bincount(real)[real] ** -float(balance)
    share = min(MOST_ADDED, n_added / len(targets))
    return np.r_[draws, np.full(n_added, draws.sum() * share / (1 - share) / max(1, n_added))]


def class_draws(draws: np.ndarray | None, targets: np.ndarray, n_classes: int) -> np.ndarray | None:
    """Return the mean of each class's rows."""
    if draws is None:
        return None
    counts = np.bincount(targets, minlength=n_classes)
    totals = np.bincount(targets, draws, n_classes)
    return np.divide(totals, counts, out=np.ones(n_classes), where=counts > 0)
