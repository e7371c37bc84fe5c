"""A skorch classifier that is safe to put after an over-sampler."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
import torch
from sklearn.exceptions import NotFittedError
from skorch.dataset import Dataset
from torch import Tensor

from .. import _parameters as rules
from .._rollback import unchanged_on_failure
from .._torch_state import private_torch
from ..data import ImageCodec, read_inputs, read_labels, read_rows
from ..nn import RandomSource
from ._callback_checks import is_early_stop, refuse_unwatchable
from ._dataset import ImageDataset, is_encoded, read_pairs
from ._mixing import METHODS, Mixer
from ._network import SmallCNN
from ._portable import PortableNet
from ._schedule import WarmUpAndDecay
from ._scoring import score_on_labels

WIDTH, DROPOUT = 16, 0.3
AUTO_UPDATES = 1500
AUTO_EPOCHS = (2, 60)


class CNNClassifier(PortableNet):
    """A small convolutional classifier that takes images and labels as the samplers do.

    It is a skorch ``NeuralNetClassifier`` that shuffles, is seeded, predicts the user's own
    labels, and holds out no rows, since after over-sampling those would be the real rare ones.
    The network is built in ``fit``, so keep a fitted one by pickling it, not by ``save_params``.
    Images to predict must be on the scale of those in ``fit``; another scale is an error.

    Parameters
    ----------
    width : int, default=16
        Channels of the first convolution. Later ones have twice as many.
    dropout : float, default=0.3
        Dropout before the output layer.
    mixing : {None, "mixup", "cutmix", "fmix", "remix"}, default=None
        Train on mixtures of two images, with soft labels. MixUp blends them, CutMix pastes a box
        and FMix pastes smooth blobs. Remix is MixUp with labels that favour the smaller class.
    mixing_alpha : float, default=1.0
        The strength of mixing. An image's own share is drawn from ``Beta(alpha, alpha)``, so near
        0 it is hardly mixed, and from 1 up it is often near a half.
    image_shape : tuple of int, default=None
        For flattened images: ``(H, W)``, ``(C, H, W)`` or ``(H, W, C)``.
    channel_axis : {"auto", 1, -1, None}, default="auto"
        Where the channels of images or signals are in ``X``, as for :class:`ConvBackbone`.
    max_epochs : int or "auto", default="auto"
        ``"auto"`` aims at 1,500 updates, within 2 to 60 epochs.
    batch_size : int, default=64
        Images in each update.
    lr : float, default=0.003
        Adam's highest rate. It warms up and then decays, unless ``callbacks`` has an
        ``LRScheduler``. ``callbacks__schedule=None`` holds it.
    device : "auto", str or torch.device, default="auto"
        ``"auto"`` trains on CUDA where there is a GPU.
    n_threads : int or None, default=1
        CPU threads for ``fit``; ``None`` uses torch's own count, which is faster for a large
        network. Only a fixed count gives the same scores in series and in joblib's workers.
    random_state : int, numpy generator or None, default=None
        Seeds the weights, the shuffling, the dropout and the mixing.
    **kwargs
        Any other skorch setting, such as ``callbacks`` or ``optimizer__weight_decay``. A
        ``module`` of your own gets float32 ``(n, C, H, W)`` images from -1 to 1 and returns logits.

    Attributes
    ----------
    classes_ : ndarray
        The sorted labels, in the order of ``predict_proba``'s columns.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from imbgan import CNNClassifier
    >>> digits = load_digits()
    >>> parity = ["odd" if digit % 2 else "even" for digit in digits.target]
    >>> model = CNNClassifier(max_epochs=10, random_state=0).fit(digits.images, parity)
    >>> model.predict(digits.images[:2]).tolist()
    ['even', 'odd']
    """

    initialized_: bool
    class_sizes_: np.ndarray
    _rules: ClassVar[Mapping[str, rules.Rule]] = {
        "width": rules.COUNT,
        "dropout": rules.number("a number from 0 to below 1", lambda value: 0 <= value < 1),
        "mixing": rules.one_of(None, *METHODS),
        "mixing_alpha": rules.POSITIVE,
        "image_shape": rules.IMAGE_SHAPE,
        "channel_axis": rules.CHANNEL_AXIS,
        "max_epochs": rules.AUTO | rules.COUNT,
        "batch_size": rules.COUNT | rules.one_of(-1),
        "lr": rules.POSITIVE,
        "device": rules.DEVICE,
        "n_threads": rules.NONE | rules.COUNT,
        "random_state": rules.RANDOM_STATE,
    }

    def __init__(
        self,
        module: Any = SmallCNN,
        *,
        width: int = WIDTH,
        dropout: float = DROPOUT,
        mixing: str | None = None,
        mixing_alpha: float = 1.0,
        image_shape: tuple[int, ...] | None = None,
        channel_axis: int | str | None = "auto",
        max_epochs: int | str = "auto",
        batch_size: int = 64,
        lr: float = 3e-3,
        device: torch.device | str = "auto",
        n_threads: int | None = 1,
        random_state: Any = None,
        criterion: Any = torch.nn.CrossEntropyLoss,
        optimizer: Any = torch.optim.Adam,
        train_split: Any = None,
        verbose: int = 0,
        **kwargs: Any,
    ) -> None:
        self.width = width
        self.dropout = dropout
        self.mixing = mixing
        self.mixing_alpha = mixing_alpha
        self.image_shape = image_shape
        self.channel_axis = channel_axis
        self.n_threads = n_threads
        self.random_state = random_state
        super().__init__(
            module,
            max_epochs=max_epochs,
            batch_size=batch_size,
            lr=lr,
            device=device,
            criterion=criterion,
            optimizer=optimizer,
            train_split=train_split,
            verbose=verbose,
            **kwargs,
        )

    @property
    def classes_(self) -> np.ndarray:
        return self.labels_.classes

    def fit(self, X: Any, y: Any, **fit_params: Any) -> Self:
        """Train on images of any layout and dtype, and labels of any type."""
        with unchanged_on_failure(self):
            if not (self.warm_start and self.initialized_):
                self.initialized_, self.history_ = False, None
            return self.partial_fit(X, y, **fit_params)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, **fit_params: Any) -> Self:
        """Train further. Give ``classes`` in the first call if ``y`` lacks some of them."""
        rules.check_parameters(self, self._rules)
        rules.resolve_device(vars(self)["device"])
        with unchanged_on_failure(self), private_torch(self.n_threads):
            if not self.initialized_:
                self._learn_formats(X, y, self.classes if classes is None else classes)
                self.initialize()
            self._go_to_device()
            dataset = self._encode(X, y)
            class_indices = dataset.y.numpy()
            self.n_epochs_ = fit_params.pop("epochs", None) or self._count_epochs(
                len(class_indices)
            )
            self.class_sizes_ = self.class_sizes_ + np.bincount(
                class_indices, minlength=len(self.classes_)
            )
            self._train(dataset, class_indices, fit_params)
        return self

    def _train(
        self, dataset: ImageDataset, class_indices: np.ndarray, fit_params: dict[str, Any]
    ) -> None:
        """As skorch's ``partial_fit``, which would swallow Ctrl-C and return an untrained net."""
        self.notify("on_train_begin", X=dataset, y=class_indices)
        try:
            self.fit_loop(dataset, class_indices, self.n_epochs_, **fit_params)
        except BaseException as error:
            if not (isinstance(error, KeyboardInterrupt) and is_early_stop(error)):
                for _, callback in self.callbacks_:
                    if isinstance(callback, WarmUpAndDecay):
                        callback.on_train_end(self)
                raise
        self.notify("on_train_end", X=dataset, y=class_indices)

    def predict(self, X: Any) -> np.ndarray:
        """Return the most probable label of each image; one-hot rows if ``fit`` was given those."""
        class_indices = self.predict_proba(X).argmax(axis=1)
        return self.labels_.predictions(class_indices)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each image's probability of each of ``classes_``."""
        if not self.initialized_:
            raise NotFittedError("This CNNClassifier is not fitted yet. Call fit first.")
        if self.predict_nonlinearity != "auto":
            return super().predict_proba(X)
        # skorch would choose by the criterion, and give logits for one that it does not know.
        logits = torch.cat([_first(output).detach() for output in self.forward_iter(X)])
        return logits.float().softmax(1).numpy()

    def batches_per_epoch(self, n_rows: int) -> int:
        size: Any = self.get_params_for("iterator_train").get("batch_size", self.batch_size)
        return 1 if size == -1 else math.ceil(n_rows / size)

    def _count_epochs(self, n_rows: int) -> int:
        if self.max_epochs != "auto":
            return self.max_epochs
        return int(np.clip(round(AUTO_UPDATES / self.batches_per_epoch(n_rows)), *AUTO_EPOCHS))

    def _learn_formats(self, X: Any, y: Any, classes: Any) -> None:
        rows = read_rows(X)[0]
        axis = self.channel_axis
        if self.module is not SmallCNN and axis == "auto" and len(rows.shape) == 3:
            axis = None  # a guess must not change the shape that a user's module gets
        self.codec_ = ImageCodec.fit(rows, self.image_shape, axis).without_extremes(rows)
        self.labels_ = read_labels(y if classes is None else classes)[0]
        self.n_features_in_ = math.prod(rows.shape[1:])
        self.class_sizes_ = np.zeros(len(self.classes_), dtype=int)
        seed = rules.resolve_seed(self.random_state)
        self.random_, self.rng_ = RandomSource(seed), np.random.default_rng(seed)

    def _encode(self, X: Any, y: Any) -> ImageDataset:
        inputs = read_inputs(X, y, min_classes=1)
        return ImageDataset(self.codec_.encode_new(inputs.X), inputs.indices_in(self.labels_))

    # The rest adapts skorch's own hooks.

    def get_default_callbacks(self) -> list[tuple[str, Any]]:
        return [*super().get_default_callbacks(), ("schedule", WarmUpAndDecay())]

    def initialize_module(self) -> Self:
        self._refuse_unused_settings()
        self.gives_probabilities_: bool | None = None
        if self.module is not SmallCNN:
            return super().initialize_module()
        layout, n_classes = self.codec_.layout, len(self.classes_)
        self.module_ = SmallCNN(layout, n_classes, self.width, self.dropout, self.random_)
        return self

    def _refuse_unused_settings(self) -> None:
        if self.module is SmallCNN and (given := self.get_params_for("module")):
            raise ValueError(
                f"module__{next(iter(given))} is for a module of your own. The built-in network's "
                "settings are width and dropout."
            )
        if self.module is not SmallCNN and (self.width, self.dropout) != (WIDTH, DROPOUT):
            raise ValueError(
                "width and dropout are for the built-in network. Set your own module's as "
                "module__width or module__dropout."
            )
        if self.dataset is not Dataset or self.get_params_for("dataset"):
            raise ValueError("CNNClassifier builds its own data set, so it takes no `dataset`.")

    def infer(self, x: Any, **fit_params: Any) -> Any:
        """Return logits, also from a module that ends in a softmax."""
        output = super().infer(x, **fit_params)
        scores = _first(output)
        if self.gives_probabilities_ is None:
            if scores.shape[1:] != (len(self.classes_),):
                raise ValueError(
                    f"The module gives outputs of shape {tuple(scores.shape[1:])} for an image, "
                    f"but y has {len(self.classes_)} classes. End it in a layer of that width."
                )
            is_unit = (scores.sum(1) - 1).abs().max() < 1e-4
            self.gives_probabilities_ = bool(is_unit and scores.min() >= 0)
        if not self.gives_probabilities_:
            return output
        logits = scores.clamp(min=1e-30).log()
        return (logits, *output[1:]) if isinstance(output, tuple) else logits

    def get_loss(self, y_pred: Any, y_true: Any, *args: Any, **kwargs: Any) -> Tensor:
        if isinstance(self.criterion_, torch.nn.NLLLoss):  # skorch takes the log itself
            y_pred = y_pred.softmax(1)
        return super().get_loss(y_pred, y_true, *args, **kwargs)

    def train_step(self, batch: Any, **fit_params: Any) -> Any:
        if self.mixing is not None:
            sizes = torch.from_numpy(self.class_sizes_)
            batch = Mixer(self.mixing, self.mixing_alpha, sizes, self.rng_)(*batch)
        return super().train_step(batch, **fit_params)

    def get_dataset(self, X: Any, y: Any = None) -> torch.utils.data.Dataset:
        if is_encoded(X):
            return X
        X = read_pairs(X)[0] if isinstance(X, torch.utils.data.Dataset) else X
        if y is not None:
            return self._encode(X, y)
        images = self.codec_.encode_new(read_rows(X)[0])
        return ImageDataset(images, np.zeros(len(images)))

    def get_split_datasets(self, X: Any, y: Any = None, **fit_params: Any) -> tuple[Any, Any]:
        train, valid = super().get_split_datasets(X, y, **fit_params)
        # predefined_split hands over the user's own images and labels.
        is_ready = valid is None or is_encoded(valid)
        return train, valid if is_ready else self._encode(*read_pairs(valid))

    def on_train_begin(self, net: Any, X: Any = None, y: Any = None, **kwargs: Any) -> None:
        refuse_unwatchable(self)
        score_on_labels(self)

    def on_epoch_end(self, net: Any, **kwargs: Any) -> None:
        if not all(weight.isfinite().all() for weight in self.module_.parameters()):
            raise FloatingPointError("The network's weights are no longer finite. Lower lr.")

    def get_params_for(self, prefix: str) -> dict[str, Any]:
        params = super().get_params_for(prefix)
        if prefix == "criterion" and params.get("weight") is not None:
            params["weight"] = torch.as_tensor(params["weight"], dtype=torch.float32)
        if prefix == "iterator_train" and not {"sampler", "batch_sampler"} & params.keys():
            return {"shuffle": True, "generator": self.random_.generator, **params}
        # Even an unshuffled loader draws a seed, by default from the global generator.
        return {"generator": torch.Generator(), **params} if "iterator" in prefix else params


def _first(output: Any) -> Tensor:
    return output[0] if isinstance(output, tuple) else output
