"""A skorch classifier that is safe to put after an over-sampler."""

import math
from collections.abc import Sequence
from os import PathLike
from typing import Any, Self

import numpy as np
import torch
from sklearn.exceptions import NotFittedError
from skorch import NeuralNetClassifier
from torch import Tensor

from .._devices import resolve_device, usable_device
from .._rollback import unchanged_on_failure
from .._seeding import resolve_seed
from .._torch_state import private_torch
from ..data import ImageStream, Rows, check_lengths, read_images, read_weights, some_images
from ..nn import RandomSource, initialize
from ._augmentation import Augmentation, choose_flips, choose_shift
from ._batch_weights import class_draws, row_draws
from ._dataset import ImageDataset, batches_per_epoch, has_plain_loader, is_encoded, make_loader
from ._files import load_classifier, save_classifier
from ._fitting import refuse_divergence, run_quiet_epoch, train
from ._graphed import GraphedPass, replaying
from ._inputs import ImageInput
from ._loss import Loss, are_probabilities, first_output, with_first
from ._muon import Muon
from ._networks import build_network, is_pooled
from ._onnx import export_onnx
from ._portable import go_to_device, state_on_cpu
from ._rates import WarmUpAndDecay, arrange_optimizer, slow_pretrained_weights
from ._settings import WIDTH, check_settings
from ._targets import Attributes, fit_targets

AUTO_UPDATES, POOLED_UPDATES, MAX_EPOCHS = 1500, 600, 60


class CNNClassifier(NeuralNetClassifier):
    """A small convolutional classifier that takes images and labels as the samplers do.

    It is a skorch ``NeuralNetClassifier`` that shuffles, is seeded, predicts the user's own
    labels, and holds out no rows, since after over-sampling those would be the real rare ones.
    The network is built in ``fit``, so keep a fitted one by :meth:`save`, not by ``save_params``.
    Images to predict must be on the scale of those in ``fit``; another scale is an error.

    Parameters
    ----------
    architecture : {"pooled", "small", "resnet"}, default="pooled"
        ``"pooled"`` has batch norm and global pooling, and shifts and flips its training images.
        It is told of each change, so it can still learn a position or a handedness. ``"small"`` is
        a plain CNN. ``"resnet"`` needs ``augmentation`` and many epochs, so it is for a GPU.
    width : int, default=16
        Scales the channels of every convolution.
    dropout : float or "auto", default="auto"
        Dropout before the output layer: none in the pooled network, and 0.3 in the others.
    logit_adjustment : float, default=0
        Add this many times the log class frequencies to the logits, in training only. At 1 the
        network treats all classes as equally common, which suits balanced accuracy.
    class_weight : "balanced", dict or None, default=None
        Weigh each class's loss by the inverse of its frequency, or by a dict from label to weight.
    class_balance : float or "auto", default="auto"
        Each class is drawn in proportion to ``count ** (1 - class_balance)``, and the loss allows
        for that, so probabilities keep their meaning. ``"auto"`` is 0.5 for the pooled network,
        unless a callback or loader of yours draws the rows, and otherwise 0.
    augmentation : float or bool, default=0
        Strength of random affine moves of each training batch. At 1, or ``True``, they reach 14
        degrees, 15% in scale and 7% of a side.
    mirror : bool, list of str or "auto", default="auto"
        Flips of the training images: any of ``"left-right"``, ``"up-down"``, ``"diagonal"``,
        ``"half turn"`` and ``"quarter turn"``. ``True`` is the first. With ``"auto"`` the pooled
        network learns which to use, in a fit of 200 updates or more; other networks use none.
    shift : float or "auto", default="auto"
        The most that the pooled network shifts a training image, as a share of its longer side.
        ``"auto"`` is a sixteenth in a fit of 200 updates or more, and otherwise 0.
    mixing : {None, "mixup", "cutmix", "fmix", "remix"}, default=None
        Train on mixtures of two images, with soft labels. MixUp blends them, CutMix pastes a box
        and FMix pastes smooth blobs. Remix is MixUp with labels that favour the smaller class.
    mixing_alpha : float, default=1.0
        The strength of mixing. An image's own share is drawn from ``Beta(alpha, alpha)``, so near
        0 it is hardly mixed, and from 1 up it is often near a half.
    pretrained : str or path, default=None
        A network from the Hugging Face hub or a local folder, as for :class:`PretrainedFeatures`.
        A linear head is trained on its frozen features, which are computed once.
    pretrained_revision : str, default=None
        Its branch, tag or commit on the hub.
    pretrained_size : int, default=None
        The side that images are stretched to; by default, the network's own.
    fine_tune : bool, default=False
        Train the pretrained network too, at a hundredth of ``lr``. That wants a GPU.
    scale_input : bool, default=True
        ``False`` gives a ``module`` of your own the pixel values as they are.
    image_shape : tuple of int, default=None
        For flattened images: ``(H, W)``, ``(C, H, W)`` or ``(H, W, C)``.
    channel_axis : {"auto", 1, -1, None}, default="auto"
        Where the channels of images or signals are in ``X``, as for :class:`ConvBackbone`.
    resize : {"stretch", "pad", "crop"}, default="stretch"
        How ``predict`` brings files and loose photographs to the training size. Set it as you did
        for :func:`load_image_folder`.
    max_epochs : int or "auto", default="auto"
        ``"auto"`` aims at 600 updates of the pooled network or 1,500 of another, within 60 epochs.
    batch_size : int, default=64
        Images in each update.
    lr : float, default=0.003
        Adam's highest rate, and a thirtieth of Muon's on the pooled network's inner filters.
        It warms up and then decays, unless ``callbacks`` has an ``LRScheduler``.
        ``callbacks__schedule=None`` holds it.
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
        The sorted labels, in the order of ``predict_proba``'s columns. For a multi-label ``y``,
        the positions of its columns.
    flips_ : tuple of str
        The flips and turns in use.
    shift_ : float
        The shift in use.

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
    module_: Any
    flips_: tuple[str, ...]
    gives_probabilities_: bool | None
    _graphed: GraphedPass | None = None  # only while training

    def __init__(
        self,
        module: Any = None,
        *,
        architecture: str = "pooled",
        width: int = WIDTH,
        dropout: float | str = "auto",
        logit_adjustment: float = 0,
        class_weight: Any = None,
        class_balance: float | str = "auto",
        augmentation: float = 0,
        mirror: bool | str | Sequence[str] = "auto",
        shift: float | str = "auto",
        mixing: str | None = None,
        mixing_alpha: float = 1.0,
        pretrained: str | PathLike[str] | None = None,
        pretrained_revision: str | None = None,
        pretrained_size: int | None = None,
        fine_tune: bool = False,
        scale_input: bool = True,
        image_shape: tuple[int, ...] | None = None,
        channel_axis: int | str | None = "auto",
        resize: str = "stretch",
        max_epochs: int | str = "auto",
        batch_size: int = 64,
        lr: float = 3e-3,
        device: torch.device | str = "auto",
        n_threads: int | None = 1,
        random_state: Any = None,
        criterion: Any = torch.nn.CrossEntropyLoss,
        optimizer: Any = Muon,
        train_split: Any = None,
        verbose: int = 0,
        **kwargs: Any,
    ) -> None:
        self.architecture = architecture
        self.width = width
        self.logit_adjustment = logit_adjustment
        self.class_weight = class_weight
        self.augmentation = augmentation
        self.mirror = mirror
        self.shift = shift
        self.class_balance = class_balance
        self.pretrained = pretrained
        self.pretrained_revision = pretrained_revision
        self.pretrained_size = pretrained_size
        self.fine_tune = fine_tune
        self.scale_input = scale_input
        self.dropout = dropout
        self.mixing = mixing
        self.mixing_alpha = mixing_alpha
        self.image_shape = image_shape
        self.channel_axis = channel_axis
        self.resize = resize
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
        return self.targets_.codec.classes

    @property
    def _takes_fresh_images(self) -> bool:
        """Frozen features are computed once, and the user's own hooks may read a row twice."""
        is_frozen = self.pretrained is not None and not self.fine_tune
        is_plain = type(self) is CNNClassifier and has_plain_loader(self, "iterator_train")
        return is_plain and not (is_frozen or self.train_split)

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, **fit_params: Any) -> Self:
        """Train on images of any layout and dtype, and labels of any type.

        ``X`` may be a torch ``Dataset`` of (image, label), which is read a batch at a time. ``y``
        may have a column of 0s and 1s for each of several attributes.
        """
        with unchanged_on_failure(self):
            if not (self.warm_start and self.initialized_):
                self.initialized_, self.history_ = False, None
            return self.partial_fit(X, y, sample_weight=sample_weight, **fit_params)

    def partial_fit(
        self,
        X: Any,
        y: Any = None,
        classes: Any = None,
        sample_weight: Any = None,
        **fit_params: Any,
    ) -> Self:
        """Train further. Give ``classes`` in the first call if ``y`` lacks some of them."""
        check_settings(self)
        images = read_images(X, y)
        y = images.labels if isinstance(images, ImageStream) else y
        weights = read_weights(sample_weight, len(images))
        with unchanged_on_failure(self), private_torch(self.n_threads):
            if not self.initialized_:
                classes = self.classes if classes is None else classes
                self._learn_formats(some_images(images), y if classes is None else classes)
            given = None if sample_weight is None else weights / weights.mean()
            dataset = self._dataset(images, targets := self.targets_.codec.read_like(y), given)
            self.targets_.sizes = self.targets_.sizes + self.targets_.count(targets, weights)
            self.n_epochs_ = fit_params.pop("epochs", None) or self._count_epochs(len(dataset))
            if not self.initialized_ or self.mirror != "auto":
                self.flips_ = choose_flips(self, dataset)
            if not self.initialized_ or self.shift != "auto":
                self.shift_ = choose_shift(self, dataset)
            if not self.initialized_:
                self._start(dataset)
            go_to_device(self)
            self.augmentation_ = Augmentation.of(self)
            dataset.draws = row_draws(self, targets, dataset.n_real)
            draws = class_draws(dataset.draws, targets, len(self.classes_))
            self.loss_ = Loss.of(self, draws, self.device)
            with replaying(self, is_plain=type(self) is CNNClassifier and not fit_params):
                train(self, dataset, fit_params)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return the most probable label of each image, or rows of 0s and 1s as in ``fit``.

        ``X`` may also be a file, a folder, or a list of files, pillow images or arrays of any size.
        """
        chances = self.predict_proba(X)
        return self.targets_.decide(chances)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each image's probability of each of ``classes_``."""
        if not self.initialized_:
            raise NotFittedError("This CNNClassifier is not fitted yet. Call fit first.")
        if self.predict_nonlinearity != "auto":
            return super().predict_proba(X)
        # skorch would choose by the criterion, and give logits for one that it does not know.
        outputs = self.forward_iter(X, device="cpu")  # a scorer's cache has another default
        logits = torch.cat([first_output(output).detach() for output in outputs])
        return self.targets_.chances(logits.float()).numpy()

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted network to one file, atomically. Later releases will open it."""
        save_classifier(self, path)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read a file written by :meth:`save`. No code in it is run."""
        return load_classifier(cls, path)

    def to_onnx(self, path: str | PathLike[str]) -> None:
        """Write one ONNX graph, from ``X`` as in ``fit`` to ``label`` and ``probabilities``."""
        export_onnx(self, path)

    def _learn_formats(self, rows: Rows, y: Any) -> None:
        self.targets_ = fit_targets(y)
        if isinstance(self.targets_, Attributes) and self.mixing == "remix":
            raise ValueError("mixing='remix' needs one class for each image. Use 'mixup'.")
        self.inputs_, self.n_features_in_ = ImageInput.fit(self, rows), math.prod(rows.shape[1:])
        self._seed()

    def _seed(self) -> None:
        seed = resolve_seed(self.random_state)
        self.shuffler_, self.random_ = RandomSource(seed), RandomSource(seed + 1)
        self.rng_ = np.random.default_rng(seed)

    def _dataset(self, images: Any, targets: np.ndarray, weights: Any = None) -> ImageDataset:
        check_lengths(len(images), len(targets))
        return ImageDataset(self.inputs_.encode(images, self.device, self.rng_), targets, weights)

    @torch.no_grad()
    def _start(self, dataset: ImageDataset) -> None:
        """Build the network, and take its start from the first images."""
        self.initialize()
        if self.inputs_.features is not None:
            self.module_.standardize(dataset.spread_over(4096))
        if is_pooled(self):
            self.module_.standardize(dataset.spread_over(min(512, 2**21 // self.n_features_in_)))
            prior = self.targets_.log_prior(self.targets_.class_weights(self.class_weight))
            self.module_.head.bias.copy_(torch.from_numpy((1 - self.logit_adjustment) * prior))

    def _count_epochs(self, n_rows: int) -> int:
        if self.max_epochs != "auto":
            return self.max_epochs
        n_updates, fewest = (POOLED_UPDATES, 1) if is_pooled(self) else (AUTO_UPDATES, 2)
        return min(MAX_EPOCHS, max(fewest, round(n_updates / batches_per_epoch(self, n_rows))))

    def _augmented(self, batch: Any) -> tuple[Tensor, Tensor]:
        images, targets = (part.to(self.device) for part in self.loss_.take_weights(batch))
        return self.augmentation_(images, targets, self.random_)

    # The rest hands skorch's hooks on to the parts.

    @property
    def device(self) -> Any:
        """The device in use. skorch reads this everywhere, and does not know "auto"."""
        given = str(self.__dict__["device"])
        return str(resolve_device(given)) if given == "auto" else usable_device(given)

    @device.setter
    def device(self, device: Any) -> None:
        self.__dict__["device"] = device

    def get_params(self, deep: bool = True, **kwargs: Any) -> dict[str, Any]:
        return {**super().get_params(deep, **kwargs), "device": self.__dict__["device"]}

    def set_params(self, **params: Any) -> Self:
        super().set_params(**params)
        if self.initialized_ and params.keys() & {"lr", "optimizer__lr"}:
            slow_pretrained_weights(self.optimizer_)
        return self

    def initialize_module(self) -> Self:
        check_settings(self)
        self.gives_probabilities_ = None
        if self.module is not None:
            return super().initialize_module()
        self.module_ = build_network(self, self.inputs_, len(self.classes_))
        initialize(self.module_, self.shuffler_)
        return self

    def initialize_criterion(self) -> Self:
        options = self.get_params_for("criterion")
        for name in ("weight", "pos_weight"):
            if options.get(name) is not None:
                options[name] = torch.as_tensor(options[name], dtype=torch.float32)
        is_own = self.criterion is not torch.nn.CrossEntropyLoss
        kind = self.criterion if is_own else self.targets_.criterion
        self.criterion_ = self.initialized_instance(kind, options)
        return self

    def get_params_for_optimizer(self, prefix: str, named_parameters: Any) -> tuple[Any, Any]:
        (groups,), options = super().get_params_for_optimizer(prefix, named_parameters)
        return arrange_optimizer(self, groups, options)

    def get_default_callbacks(self) -> list[tuple[str, Any]]:
        return [*super().get_default_callbacks(), ("schedule", WarmUpAndDecay())]

    def get_dataset(self, X: Any, y: Any = None) -> torch.utils.data.Dataset:
        if is_encoded(X):
            return X
        images, codec = self.inputs_.read(X, self.resize), self.targets_.codec
        return self._dataset(images, np.zeros(len(images)) if y is None else codec.read_like(y))

    def get_split_datasets(self, X: Any, y: Any = None, **fit_params: Any) -> tuple[Any, Any]:
        train, valid = super().get_split_datasets(X, y, **fit_params)
        # predefined_split hands over the user's own images and labels.
        is_ready = valid is None or is_encoded(valid)
        return train, valid if is_ready else self.get_dataset(valid, ImageStream(valid).labels)

    def get_iterator(self, dataset: Any, training: bool = False) -> Any:
        with private_torch(None):
            go_to_device(self)
        return make_loader(self, dataset, training)

    def run_single_epoch(self, iterator: Any, *args: Any, **kwargs: Any) -> None:
        if iterator is not None:
            run = NeuralNetClassifier.run_single_epoch if self.callbacks else run_quiet_epoch
            run(self, iterator, *args, **kwargs)
            refuse_divergence(self.module_)

    def train_step(self, batch: Any, **fit_params: Any) -> Any:
        if self._graphed is None:
            return super().train_step(self._augmented(batch), **fit_params)
        loss = self._graphed([part.to(self.device) for part in batch])
        self.optimizer_.step()
        return {"loss": loss, "y_pred": None}  # no default callback reads it in training

    def validation_step(self, batch: Any, **fit_params: Any) -> Any:
        return super().validation_step(self.loss_.take_weights(batch), **fit_params)

    def evaluation_step(self, batch: Any, training: bool = False) -> Any:
        with private_torch(None):
            return super().evaluation_step(batch[:2], training)

    def infer(self, x: Any, **fit_params: Any) -> Any:
        """Return logits, also from a module that ends in a softmax."""
        scores = first_output(output := super().infer(x, **fit_params))
        if self.gives_probabilities_ is None:
            self.gives_probabilities_ = are_probabilities(scores, len(self.classes_))
        is_softmax = self.gives_probabilities_
        return with_first(output, scores.clamp(min=1e-30).log()) if is_softmax else output

    def get_loss(self, y_pred: Any, y_true: Any, X: Any = None, training: bool = False) -> Tensor:
        return self.loss_(super().get_loss, self.criterion_, y_pred, y_true, training)

    def __getstate__(self) -> dict[str, Any]:
        return state_on_cpu(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
