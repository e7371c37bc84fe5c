"""Let skorch's scoring callbacks compare CNNClassifier's predictions with the user's labels."""

from dataclasses import dataclass
from typing import Any

from sklearn.metrics import check_scoring
from skorch.callbacks import BatchScoring, EpochScoring
from skorch.utils import to_numpy
from torch import Tensor

from ..data import Encoded
from ._dataset import ImageDataset, read_codes


@dataclass(frozen=True)
class LabelScorer:
    """Batches hold scaled images and class codes, but ``predict`` speaks in the user's terms."""

    scoring: Any
    is_cached: bool

    def __call__(self, net: Any, X: Any, codes: Any) -> float:
        codes = read_codes(X) if codes is None else codes
        if isinstance(X, Tensor) and not self.is_cached:  # predict would scale it again
            X = ImageDataset(Encoded.from_floats(X), codes)
        return check_scoring(net, self.scoring)(net, X, net.labels_.predictions(codes))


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
