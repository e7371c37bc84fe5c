"""A balanced torch Dataset whose added images are made when they are asked for."""

import bisect
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from imblearn.over_sampling import RandomOverSampler
from sklearn.base import clone
from torch.utils.data import Dataset

from .._seeding import resolve_seed
from .._torch_state import private_torch
from ..data import (
    ImageStream,
    label_rows,
    pick_parents,
    read_marks,
    read_strategy,
    record_sources,
    take,
    take_marks,
    taken_by,
    unwrap,
)
from ..encoding import EncodedRows, thin_classes
from ._attribute_groups import AttributeGroups
from ._base import GANSampler
from ._flat import FlatSampler
from ._making import make_as_given
from ._multilabel import MultilabelSampler
from ._own_rules import OwnRules
from ._plans import Maker, Plan, Variants

CPU = torch.device("cpu")
MAX_FIT_ROWS, MAX_FIT_BYTES = 20_000, 2**28


class ResampledDataset(Dataset):
    """A balanced view of images that do not fit in memory, for a ``DataLoader``.

    The real items come first, unchanged. Each later one is made, on the CPU, when it is asked for,
    so it is new in every epoch and every worker. Shuffle it, and never split it: hold out real
    images first, since the added ones are made from the real ones.

    Parameters
    ----------
    sampler : GAN sampler, MultilabelSampler or RandomOverSampler
        A clone is fitted at once, on at most 20,000 images or 256 MB, with rare classes favoured.
        Its ``sampling_strategy`` and ``real_fraction`` apply to the whole set.
    dataset : torch Dataset, memmap or array
        A map-style Dataset of (image, label), or images alone if ``y`` is given. The images must
        have one size. Added items have the same types as its own.
    y : array, default=None
        The labels. Without them or a ``targets`` attribute, every item is read once for its label.
    transform : function, default=None
        Applied to every image, real or added, after it is made. Put augmentation and normalisation
        here, so that the sampler learns from plain images.
    keys : pair, default=None
        Where items are dicts, the keys of the image and of the label; by default, ``"image"`` and
        ``"label"`` or their like. An added item has the other entries of a real one of its class.
    masks, boxes : array or list, default=None
        Where each image's defect is, for a :class:`TransplantSampler`.
    random_state : int, numpy generator or None, default=None
        ``None`` follows the seed of ``sampler``.

    Attributes
    ----------
    sampler_ : sampler or None
        The fitted clone, if any image has to be generated.
    targets : ndarray
        The label of each item.
    sample_indices_, synthetic_mask_ : ndarray
        As for :class:`GANSampler`.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from imbgan import AnchoredGANSampler, ResampledDataset
    >>> digits = load_digits()
    >>> sampler = AnchoredGANSampler(n_steps=25, random_state=0)
    >>> balanced = ResampledDataset(sampler, digits.images, digits.target == 0)
    >>> image, label = balanced[-1]
    >>> len(balanced), image.shape, bool(label)
    (3238, (8, 8), True)
    """

    transform: Callable[[Any], Any] | None = None
    sample_indices_: np.ndarray
    synthetic_mask_: np.ndarray

    def __init__(
        self,
        sampler: Any,
        dataset: Any,
        y: Any = None,
        *,
        transform: Callable[[Any], Any] | None = None,
        keys: tuple[Any, Any] | None = None,
        masks: Any = None,
        boxes: Any = None,
        random_state: Any = None,
    ) -> None:
        inner = _find_inner_sampler(sampler)
        self._stream = stream = ImageStream(dataset, y, keys)
        self.transform = transform
        is_shaped = getattr(getattr(inner, "backbone", None), "image_shape", None) is not None
        if stream.read([0])[0].ndim < 3 and not is_shaped:
            raise ValueError("ResampledDataset is for images. For a table, call fit_resample.")
        seeds = (random_state, getattr(sampler, "random_state", None), inner.random_state)
        given_seed = next((seed for seed in seeds if seed is not None), None)
        self._seed, self._n_draws = resolve_seed(given_seed), 0
        plan = _plan_attributes if isinstance(sampler, MultilabelSampler) else _plan_classes
        real, sources, self._classes = plan(sampler, stream, np.random.default_rng(self._seed))
        own = OwnRules.read(getattr(inner, "rules", None))
        record_sources(self, real, self._allowed(sources, own) if own.functions else sources)
        self._rows, self.sampler_ = self.sample_indices_.copy(), None
        self.targets = np.asarray(take(unwrap(stream.labels, "y")[0], self._rows))
        self._is_made = self.synthetic_mask_ & (self._classes[self._rows] >= 0)
        if isinstance(inner, GANSampler) and self._is_made.any():
            self.sampler_ = clone(inner)
            if inner.random_state is None:
                self.sampler_.set_params(random_state=given_seed)
            marks = taken_by(inner.fit, read_marks(len(stream), masks=masks, boxes=boxes))
            self._fit(self.sampler_, len(real) < len(stream), marks)
        else:
            self._is_made[:] = False

    def _allowed(self, sources: np.ndarray, own: OwnRules) -> np.ndarray:
        """Replace each source that the user's rules refuse by one with the same labels."""
        stream, used = self._stream, np.unique(sources)
        chunks = map(stream.read, np.split(used, range(256, len(used), 256))) if len(used) else ()
        marks = [own.allow(*chunk) for chunk in chunks]
        is_refused = np.isin(sources, used[~np.concatenate([np.empty(0, dtype=bool), *marks])])
        labels = np.asarray(take(unwrap(stream.labels, "y")[0], sources)).astype(str)
        kinds, sources = np.unique(labels, axis=0, return_inverse=True)[1], sources.copy()
        for kind in np.unique(kinds[is_refused]):
            if not len(good := sources[(kinds == kind) & ~is_refused]):
                raise ValueError("A function in `rules` refuses every image of a class.")
            replaced = (kinds == kind) & is_refused
            sources[replaced] = np.resize(good, replaced.sum())
        return sources

    def _fit(self, sampler: GANSampler, has_unlabelled: bool, marks: dict[str, Any]) -> None:
        classes, n_classes = self._classes, self._classes.max() + 1
        sizes = np.bincount(classes % (n_classes + 1))
        n_rows = min(MAX_FIT_ROWS, MAX_FIT_BYTES // self._stream.read([0])[0].nbytes)
        limit = bisect.bisect(range(1, n_rows), n_rows, key=lambda n: sizes.clip(max=n).sum())
        kept = thin_classes(classes % (n_classes + 1), n_classes + has_unlabelled, max(2, limit))
        rows = np.sort(np.concatenate(kept))
        images, container = self._stream.read(rows)
        sampler._number_classes(self._stream.labels, sizes[:n_classes])
        sampler.fit(images, classes[rows], **take_marks(marks, rows))
        model = sampler._trained_model()
        model.container = container
        shares = np.broadcast_to(
            sampler._real_fractions(model.codec.layout, sizes[:n_classes]), n_classes
        )
        draws = np.random.default_rng(self._seed).random(len(self._rows))
        self._is_made &= draws >= shares[classes[self._rows]]
        if not model.synthesizer.varies_rows:
            self.sample_indices_[self._is_made] = -1

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: int) -> Any:
        return self.__getitems__([index])[0]

    def __getitems__(self, indices: Sequence[int]) -> list[Any]:
        places = np.asarray(indices)
        items = list(map(self._stream.item, self._rows[places]))
        images, made = (
            list(map(self._stream.image_of, items)),
            np.flatnonzero(self._is_made[places]),
        )
        for i, image in zip(made, self._make(places[made], [images[i] for i in made]), strict=True):
            images[i] = image
        images = images if self.transform is None else list(map(self.transform, images))
        return list(map(self._stream.with_image, items, images))

    def _make(self, places: np.ndarray, sources: list[Any]) -> list[Any]:
        if self.sampler_ is None or not sources:
            return []
        model, labels = self.sampler_._trained_model(), self._classes[self._rows[places]]
        own, real = OwnRules.read(self.sampler_.rules), unwrap(sources)[0]
        self._n_draws += 1
        # Each epoch's workers are fresh copies of this object, with seeds of their own.
        worker = torch.utils.data.get_worker_info()
        entropy = [self._seed, self._n_draws, worker.seed if worker else 0, places[0] % len(self)]
        seed = resolve_seed(entropy)
        codec: Any = model.codec
        in_hand = model.with_guard(donors=codec.view(real), donor_labels=labels, may_copy=True)
        # A small generator makes a batch sooner than it could be sent to a GPU.
        device = self.sampler_._device_at_hand() if model.synthesizer.is_full_size() else CPU
        with private_torch(self.sampler_.n_threads):
            plan = Plan(labels)
            if model.synthesizer.varies_rows:
                parents = EncodedRows(codec, real, codec.encode(real))
                plan = Variants(labels, parents, np.arange(len(real)))
            return list(make_as_given(Maker.seeded(in_hand, own, seed, device), plan))


def _find_inner_sampler(sampler: Any) -> Any:
    inner = sampler.sampler if isinstance(sampler, MultilabelSampler) else sampler
    inner = inner.sampler if isinstance(inner, FlatSampler) else inner
    if isinstance(inner, GANSampler):
        inner._check_parameters()
    elif not isinstance(inner, RandomOverSampler) or inner.shrinkage is not None:
        raise TypeError(
            f"{type(inner).__name__} cannot make images one batch at a time. For a Dataset, use a "
            "GAN sampler or RandomOverSampler()."
        )
    return inner


Items = tuple[np.ndarray, np.ndarray, np.ndarray]


def _plan_classes(sampler: Any, stream: ImageStream, rng: np.random.Generator) -> Items:
    """Return the real rows, the source of each added one, and each row's class or -1."""
    positions, marker = unwrap(np.arange(len(stream))), getattr(sampler, "unlabeled", None)
    inputs = label_rows(*positions, stream.labels, marker)
    wish = sampler.sampling_strategy or sampler.sampler.sampling_strategy
    labels = inputs.class_indices
    sources = pick_parents(inputs, read_strategy(wish, inputs)[1], rng)
    return inputs.labelled, sources, np.where(labels < len(inputs.counts), labels, -1)


def _plan_attributes(sampler: Any, stream: ImageStream, rng: np.random.Generator) -> Items:
    found = AttributeGroups.find(stream.labels, len(stream), sampler.sampling_strategy)
    is_learned = found.is_learned
    # Only a variant has a source image, whose labels it can take where its group's differ.
    if not hasattr(sampler.sampler, "vary"):
        is_learned = is_learned & ~found.is_pooled()
    classes = np.full(len(stream), -1)
    if len(np.unique(found.groups[is_learned])) > 1:
        classes[is_learned] = np.unique(found.groups[is_learned], return_inverse=True)[1]
    return np.arange(len(stream)), found.choose_sources(rng), classes
