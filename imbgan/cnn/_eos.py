"""Expansive over-sampling: balance a trained network's embeddings, and retrain its head."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import torch
from sklearn.metrics import pairwise_distances_argmin
from sklearn.neighbors import NearestNeighbors
from skorch import NeuralNetClassifier
from torch import Tensor, nn

from .. import _constraints as allowed
from .._constraints import REQUIRED, check_parameters, param
from .._seeding import resolve_seed, seeded_clone
from .._torch_state import private_torch
from ..data import read_labels
from ._softmax import fit_softmax
from ._wrapper import Wrapper

WEIGHT_DECAY = 2e-4
MIN_ADDED, ADDED_PER_ROW = 20_000, 2


@dataclass(eq=False, repr=False)
class EOSClassifier(Wrapper):
    """Train a network, add rare-class embeddings towards their nearest enemies, and refit its head.

    An enemy is a near neighbour of another class. The head is the network's last ``Linear`` layer,
    and the embeddings are its inputs. A class with no enemies goes at most half as far, towards
    the nearest rows of other classes.

    Parameters
    ----------
    estimator : skorch NeuralNetClassifier
        Such as :class:`CNNClassifier`. Its last ``Linear`` layer has one output for each class.
    n_neighbors : int, default=10
        Neighbours among which to look for enemies.
    reach : float, default=0.25
        A new embedding goes a uniform share of the way to its enemy, up to this. The paper's 1
        suits classes that overlap much, and harms those that are well apart.
    random_state : int, numpy generator or None, default=None
        Seeds the new embeddings, and the estimator if it has no seed of its own.

    Attributes
    ----------
    estimator_ : skorch NeuralNetClassifier
        The fitted clone, with its new head.
    """

    estimator: Any = param(
        REQUIRED, allowed.instance_of(NeuralNetClassifier, "a skorch NeuralNetClassifier")
    )
    _: KW_ONLY
    n_neighbors: int = param(10, allowed.COUNT)
    reach: float = param(0.25, allowed.SHARE)
    random_state: Any = param(None, allowed.RANDOM_STATE)

    def fit(self, X: Any, y: Any) -> Self:
        """Train the network on the rows as they are, and then its head on balanced embeddings."""
        check_parameters(self)
        labels, _, class_indices = read_labels(y)
        seed = resolve_seed(self.random_state)
        net = seeded_clone(self.estimator, None if self.random_state is None else seed).fit(X, y)
        head, embeddings = _embed(net, X, len(labels.classes))
        rng = np.random.default_rng(seed)
        with private_torch(getattr(net, "n_threads", None)):
            _refit(head, *expand(embeddings, class_indices, self.n_neighbors, self.reach, rng))
        self.estimator_ = net
        return self


def expand(
    embeddings: np.ndarray,
    class_indices: np.ndarray,
    n_neighbors: int,
    reach: float,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return embeddings, their class indices, and weights that balance the classes."""
    counts = np.bincount(class_indices)
    needs = counts.max() - counts
    # With many classes, fewer and heavier rows keep the head's data in proportion to the real data.
    n_added = np.minimum(needs, max(MIN_ADDED, ADDED_PER_ROW * len(class_indices)) // len(counts))
    rare = np.flatnonzero(needs[class_indices])
    index, parts = NearestNeighbors().fit(embeddings), [embeddings]
    # One more is asked for, since each row finds itself.
    k = min(n_neighbors + 1, len(class_indices))
    neighbours = index.kneighbors(embeddings[rare], k, False) if len(rare) else rare
    for class_index in np.flatnonzero(needs):
        own, near = (
            rare[class_indices[rare] == class_index],
            neighbours[class_indices[rare] == class_index],
        )
        rows, ranks = np.nonzero(class_indices[near] != class_index)
        bases, enemies, limit = own[rows], near[rows, ranks], reach
        if not len(bases):
            others = np.flatnonzero(class_indices != class_index)
            nearest = pairwise_distances_argmin(embeddings[own], embeddings[others])
            bases, enemies, limit = own, others[nearest], reach / 2
        # Every row with an enemy is as likely as any other, however many it has.
        chances = 1 / np.bincount(bases)[bases]
        pairs = rng.choice(len(bases), n_added[class_index], p=chances / chances.sum())
        start, end = embeddings[bases[pairs]], embeddings[enemies[pairs]]
        parts.append(start + limit * rng.random((len(pairs), 1), np.float32) * (end - start))
    weights = np.r_[np.ones(len(class_indices)), (needs / n_added.clip(min=1)).repeat(n_added)]
    return (
        np.concatenate(parts),
        np.r_[class_indices, np.arange(len(needs)).repeat(n_added)],
        weights,
    )


def _embed(net: Any, X: Any, n_classes: int) -> tuple[nn.Linear, np.ndarray]:
    """Find the last Linear layer to run, which need not be the last one defined."""
    runs: list[tuple[nn.Linear, Tensor]] = []

    def remember(layer: Any, inputs: tuple[Tensor, ...]) -> None:
        runs[:] = [(layer, inputs[0])]

    layers = [layer for layer in net.module_.modules() if isinstance(layer, nn.Linear)]
    hooks = [layer.register_forward_pre_hook(remember) for layer in layers]
    batches = [inputs.cpu() for _ in net.forward_iter(X) for _, inputs in runs]
    for hook in hooks:
        hook.remove()
    if not runs or runs[0][0].out_features != n_classes or batches[0].ndim != 2:
        raise ValueError(
            f"EOSClassifier needs a network that ends in a Linear layer with {n_classes} outputs, "
            "one for each class."
        )
    return runs[0][0], torch.cat(batches).float().numpy()


def _refit(
    head: nn.Linear, embeddings: np.ndarray, class_indices: np.ndarray, weights: np.ndarray
) -> None:
    fitted = fit_softmax(
        torch.from_numpy(embeddings),
        torch.from_numpy(class_indices),
        torch.from_numpy(weights).float(),
        WEIGHT_DECAY,
        has_bias=head.bias is not None,
    )
    with torch.no_grad():
        for own, new in zip(head.parameters(), fitted, strict=False):
            own.copy_(new)
