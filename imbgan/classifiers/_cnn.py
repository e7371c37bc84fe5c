"""A skorch classifier that is safe to put after an over-sampler."""

import math
from collections.abc import Mapping
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
import torch
from sklearn.exceptions import NotFittedError
from skorch.dataset import Dataset

from .. import _parameters as rules
from .._rollback import unchanged_on_failure
from .._torch_state import private_torch
from ..data import Encoded, ImageCodec, ImageStream, is_dataset, read_rows
from ..nn import Pretrained, RandomSource, initialize
from ._dataset import ImageDataset, LazyImages, is_encoded
from ._mixing import METHODS
from ._network import Dropout, FeatureHead, FineTuned, SmallCNN, SmallResNet
from ._pretrained_features import PretrainedFeatures, fit_natural_codec
from ._targets import Attributes, read_targets
from ._training import TrainingNet, first_output
from ._weights import read_weights

ARCHITECTURES = {"small": SmallCNN, "resnet": SmallResNet}
WIDTH, DROPOUT = 16, 0.3
AUTO_UPDATES, AUTO_EPOCHS = 1500, (2, 60)
FINE_TUNING_RATE = 0.01  # times lr, for the pretrained layers


class CNNClassifier(TrainingNet):
    """A small convolutional classifier that takes images and labels as the samplers do.

    It is a skorch ``NeuralNetClassifier`` that shuffles, is seeded, predicts the user's own
    labels, and holds out no rows, since after over-sampling those would be the real rare ones.
    The network is built in ``fit``, so keep a fitted one by pickling it, not by ``save_params``.
    Images to predict must be on the scale of those in ``fit``; another scale is an error.

    Parameters
    ----------
    architecture : {"small", "resnet"}, default="small"
        A plain CNN, or a small residual network. That one is more accurate on photographs, with
        ``augmentation`` and enough epochs, and several times slower on a CPU.
    width : int, default=16
        Channels of the first convolution. Later ones have more.
    dropout : float, default=0.3
        Dropout before the output layer.
    logit_adjustment : float, default=0
        Add this many times the log class frequencies to the logits, in training only. At 1 the
        network treats all classes as equally common, which suits balanced accuracy.
    class_weight : "balanced", dict or None, default=None
        Weigh each class's loss by the inverse of its frequency, or by a dict from label to weight.
    augmentation : float or bool, default=0
        Strength of random affine moves of each training batch. At 1, or ``True``, they reach 14
        degrees, 15% in scale and 7% of a side.
    mirror : bool, default=False
        Also flip half of the training images from left to right. It suits most photographs.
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
        The sorted labels, in the order of ``predict_proba``'s columns. For a multi-label ``y``,
        the positions of its columns.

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
    pretrained_revision: str | None = None
    _rules: ClassVar[Mapping[str, rules.Rule]] = {
        "architecture": rules.one_of(*ARCHITECTURES),
        "width": rules.COUNT,
        "dropout": rules.number("a number from 0 to below 1", lambda value: 0 <= value < 1),
        "logit_adjustment": rules.NOT_NEGATIVE | rules.BOOLEAN,
        "class_weight": rules.one_of(None, "balanced")
        | rules.Rule(
            "a dict of weights of at least 0",
            lambda value: (
                isinstance(value, Mapping) and all(map(rules.NOT_NEGATIVE.accepts, value.values()))
            ),
        ),
        "augmentation": rules.NOT_NEGATIVE | rules.BOOLEAN,
        "mirror": rules.BOOLEAN,
        "pretrained": rules.NONE | rules.PRETRAINED,
        "pretrained_revision": rules.REVISION,
        "pretrained_size": rules.NONE | rules.COUNT,
        "fine_tune": rules.BOOLEAN,
        "scale_input": rules.BOOLEAN,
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
        architecture: str = "small",
        width: int = WIDTH,
        dropout: float = DROPOUT,
        logit_adjustment: float = 0,
        class_weight: Any = None,
        augmentation: float = 0,
        mirror: bool = False,
        mixing: str | None = None,
        mixing_alpha: float = 1.0,
        pretrained: str | PathLike[str] | None = None,
        pretrained_revision: str | None = None,
        pretrained_size: int | None = None,
        fine_tune: bool = False,
        scale_input: bool = True,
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
        self.architecture = architecture
        self.width = width
        self.logit_adjustment = logit_adjustment
        self.class_weight = class_weight
        self.augmentation = augmentation
        self.mirror = mirror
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
    def _network(self) -> Any:
        """The module, without the wrapper that ``compile=True`` puts around it."""
        return getattr(self.module_, "_orig_mod", self.module_)

    def set_params(self, **params: Any) -> Self:
        """skorch gives a new rate to every group of weights, the pretrained ones too."""
        super().set_params(**params)
        if self.initialized_ and params.keys() & {"lr", "optimizer__lr"}:
            for group in self.optimizer_.param_groups:
                if group.get("name") == "pretrained":
                    group["lr"] = self.optimizer_.param_groups[0]["lr"] * FINE_TUNING_RATE
        return self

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
        rules.check_parameters(self, self._rules)
        self._refuse_unused_settings()
        rules.resolve_device(vars(self)["device"])
        images = ImageStream(X, y) if is_dataset(X) else read_rows(X)[0]
        y = images.labels if isinstance(images, ImageStream) else y
        weights = read_weights(sample_weight, len(images))
        with unchanged_on_failure(self), private_torch(self.n_threads):
            if is_new := not self.initialized_:
                classes = self.classes if classes is None else classes
                self._learn_formats(images, y if classes is None else classes)
            targets = self._encode_targets(y, len(images))
            given = None if sample_weight is None else weights / weights.mean()
            dataset = ImageDataset(encoded := self._encode(images), targets, given)
            if is_new:
                self.initialize()
                if isinstance(self._network, FeatureHead):
                    self.module_.standardize(encoded[:: max(1, len(dataset) // 4096)])
            self._go_to_device()
            self.n_epochs_ = fit_params.pop("epochs", None) or self._count_epochs(len(dataset))
            self.targets_.sizes = self.targets_.sizes + self.targets_.count(targets, weights)
            self._train(dataset, fit_params)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return the most probable label of each image, or rows of 0s and 1s as in ``fit``."""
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

    def _count_epochs(self, n_rows: int) -> int:
        if self.max_epochs != "auto":
            return self.max_epochs
        return int(np.clip(round(AUTO_UPDATES / self.batches_per_epoch(n_rows)), *AUTO_EPOCHS))

    def _refuse_unused_settings(self) -> None:
        is_own, is_pretrained = self.module is not SmallCNN, self.pretrained is not None
        is_sized = (self.architecture, self.width) != ("small", WIDTH)
        changes_images = self.augmentation or self.mirror or self.mixing
        faults = {
            f"module__{next(iter(self.get_params_for('module')), '')} is for a module of your own. "
            "The built-in network's settings are architecture, width and dropout.": not is_own
            and self.get_params_for("module"),
            "architecture, width and dropout are for the built-in network. Set your own module's "
            "as module__width or module__dropout.": is_own
            and (is_sized or self.dropout != DROPOUT),
            "pretrained takes the place of module, architecture and width.": is_pretrained
            and (is_own or is_sized),
            "fine_tune, pretrained_revision and pretrained_size need a pretrained network.": (
                not is_pretrained
                and (self.fine_tune or self.pretrained_revision or self.pretrained_size)
            ),
            "Frozen features are computed once, so augmentation, mirror and mixing need "
            "fine_tune=True.": is_pretrained and not self.fine_tune and changes_images,
            "scale_input=False is for a module of your own.": not is_own and not self.scale_input,
            "CNNClassifier builds its own data set, so it takes no `dataset`.": self.dataset
            is not Dataset
            or self.get_params_for("dataset"),
        }
        for message, is_found in faults.items():
            if is_found:
                raise ValueError(message)

    def _is_stock(self) -> bool:
        return (
            type(self) is CNNClassifier
            and self.module is SmallCNN
            and self.criterion is torch.nn.CrossEntropyLoss
            and self.optimizer in (torch.optim.Adam, torch.optim.AdamW, torch.optim.SGD)
            and not (self.callbacks or self.get_params_for("callbacks"))
            # Mixing draws on the host, and a pretrained network's code is not ours.
            and not (self.mixing or self.fine_tune)
        )

    def _learn_formats(self, images: Any, y: Any) -> None:
        rows, axis = (
            images.sample() if isinstance(images, ImageStream) else images,
            self.channel_axis,
        )
        self.targets_, self.features_ = read_targets(y), None
        if isinstance(self.targets_, Attributes) and self.mixing == "remix":
            raise ValueError("mixing='remix' needs one class for each image. Use 'mixup'.")
        if self.pretrained is None:
            if self.module is not SmallCNN and axis == "auto" and len(rows.shape) == 3:
                axis = None  # a guess must not change the shape that a user's module gets
            self.codec_ = ImageCodec.fit(rows, self.image_shape, axis).without_extremes(rows)
        else:
            self.codec_ = fit_natural_codec(rows, self.image_shape, axis)
        if self.pretrained is not None and not self.fine_tune:
            self.features_ = PretrainedFeatures(
                self.pretrained,
                revision=self.pretrained_revision,
                size=self.pretrained_size,
                image_shape=self.image_shape,
                channel_axis=axis,
            ).fit(rows)
        self.n_features_in_ = math.prod(rows.shape[1:])
        seed = rules.resolve_seed(self.random_state)
        self.shuffler_, self.random_ = RandomSource(seed), RandomSource(seed + 1)
        self.rng_ = np.random.default_rng(seed)

    def _encode_targets(self, y: Any, n_images: int) -> np.ndarray:
        if len(targets := self.targets_.encode(y)) != n_images:
            raise ValueError(
                f"X and y have inconsistent numbers of samples: their lengths are {n_images} and "
                f"{len(targets)}."
            )
        return targets

    def _encode(self, images: Any) -> Any:
        is_lazy = isinstance(images, ImageStream)
        if self.features_ is not None:
            self.features_.set_params(device=self.device)
            features = self.features_.transform(images.source if is_lazy else images)
            return Encoded.from_floats(torch.from_numpy(features))
        self.codec_.check_scale(images.sample() if is_lazy else images)
        encode = self.codec_.encode if self.scale_input else self.codec_.encode_unscaled
        return LazyImages(images, encode) if is_lazy else encode(images)

    # The rest adapts skorch's own hooks.

    def get_dataset(self, X: Any, y: Any = None) -> torch.utils.data.Dataset:
        if is_encoded(X):
            return X
        images = ImageStream(X) if is_dataset(X) else read_rows(X)[0]
        targets = np.zeros(len(images)) if y is None else self._encode_targets(y, len(images))
        return ImageDataset(self._encode(images), targets)

    def get_split_datasets(self, X: Any, y: Any = None, **fit_params: Any) -> tuple[Any, Any]:
        train, valid = super().get_split_datasets(X, y, **fit_params)
        # predefined_split hands over the user's own images and labels.
        is_ready = valid is None or is_encoded(valid)
        return train, valid if is_ready else self.get_dataset(valid, ImageStream(valid).labels)

    def initialize_module(self) -> Self:
        self._refuse_unused_settings()
        self.gives_probabilities_ = None
        if self.module is not SmallCNN:
            return super().initialize_module()
        layout, n_outputs = self.codec_.layout, len(self.classes_)
        dropout = Dropout(self.dropout, self.random_)
        if self.features_ is not None:
            self.module_ = FeatureHead(
                len(self.features_.get_feature_names_out()), n_outputs, dropout
            )
        elif self.pretrained is not None:
            self.module_ = FineTuned(
                Pretrained(self.pretrained, self.pretrained_size, self.pretrained_revision),
                n_outputs,
                dropout,
            )
        else:
            self.module_ = ARCHITECTURES[self.architecture](layout, n_outputs, self.width, dropout)
        initialize(self.module_, self.shuffler_)
        return self

    def initialize_criterion(self) -> Self:
        if self.criterion is not torch.nn.CrossEntropyLoss:
            return super().initialize_criterion()
        self.criterion_ = self.targets_.criterion(**self.get_params_for("criterion"))
        return self

    def get_params_for_optimizer(self, prefix: str, named_parameters: Any) -> tuple[Any, Any]:
        (groups,), options = super().get_params_for_optimizer(prefix, named_parameters)
        if isinstance(self._network, FineTuned) and "param_groups" not in self.get_params_for(
            prefix
        ):
            trunk = {
                "name": "pretrained",
                "params": list(self.module_.trunk.parameters()),
                "lr": options["lr"] * FINE_TUNING_RATE,
            }
            groups = [{"params": list(self.module_.head.parameters())}, trunk]
        if (
            self.optimizer is torch.optim.Adam
            and self.module is SmallCNN
            and "foreach" not in options
        ):
            options = {"fused": True, **options}
        return (groups,), options

    def _go_to_device(self) -> None:
        super()._go_to_device()
        if isinstance(self._network, FineTuned) and self.optimizer_ is not None:
            # A pretrained network is built anew from a pickle, so its optimiser has stale weights.
            held = {id(w) for group in self.optimizer_.param_groups for w in group["params"]}
            if id(next(self._network.trunk.parameters())) not in held:
                state = self.optimizer_.state_dict()
                self._initialize_optimizer().optimizer_.load_state_dict(state)
        if self.random_.device.type != torch.device(self.device).type:
            self.random_ = RandomSource(rules.resolve_seed(self.rng_), self.device)
        for layer in self.module_.modules():
            if isinstance(layer, Dropout):
                layer.random = self.random_
