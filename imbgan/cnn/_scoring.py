"""Let skorch's scoring callbacks compare CNNClassifier's predictions with the user's labels."""

from dataclasses import dataclass
from typing import Any

from sklearn.metrics import check_scoring
from skorch.callbacks import BatchScoring, EpochScoring
from skorch.utils import to_numpy
from torch import Tensor

from ..encoding import Encoded
from ._dataset import ImageDataset, read_class_indices


@dataclass(frozen=True)
class LabelScorer:
    """Batches hold scaled images and class indices, but ``predict`` speaks in the user's terms."""

    scoring: Any
    is_cached: bool

    def __call__(self, net: Any, X: Any, class_indices: Any) -> float:
        class_indices = read_class_indices(X) if class_indices is None else class_indices
        if isinstance(X, Tensor) and not self.is_cached:  # predict would scale it again
            X = ImageDataset(Encoded.from_floats(X), class_indices)
        return check_scoring(net, self.scoring)(
            net, X, net.targets_.codec.predictions(class_indices)
        )


def score_on_labels(net: Any) -> None:
    """A callback with a ``target_extractor`` of its own has already chosen its labels."""
    for _, callback in net.callbacks_:
        if (
            isinstance(callback, EpochScoring | BatchScoring)
            and callback.target_extractor is to_numpy
            and not isinstance(callback.scoring_, LabelScorer)
        ):
            is_cached = callback.use_caching if net.use_caching == "auto" else net.use_caching
            callback.scoring_ = LabelScorer(callback.scoring_, is_cached)
