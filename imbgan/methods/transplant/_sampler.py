"""The sampler that pastes real defects on good images."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from torch import Tensor

from ... import _constraints as allowed
from ..._constraints import Constraint, param
from ..._rollback import unchanged_on_failure
from ..._warnings import GeneratorWarning, warn
from ...data import Inputs, LabelCodec, read_labels, read_marks, read_region
from ...encoding import SignalLayout
from ...nn import MLPBackbone
from ...samplers import GANSampler, Job, Maker, Model, TrainingSet, Variants
from ...synthesis import Defect
from ...training import Settings
from ._method import Transplant


@dataclass(frozen=True)
class Pastes(Variants):
    def vary(self, maker: Maker, parents: np.ndarray, rows: Tensor, classes: Tensor) -> Tensor:
        source = maker.model.synthesizer.source
        by_row = {defect.row: defect for defect in source.defects}
        return source.paste(list(map(by_row.get, parents.tolist())), rows, classes, maker.random)


@dataclass(kw_only=True, eq=False, repr=False)
class TransplantSampler(GANSampler):
    """Over-sample defects by pasting them on good images. Use it for visual inspection.

    A small network finds each defect from the labels alone. A defect is then pasted whole, in its
    class's part of the image, where the surroundings match its own and where it can be seen. For a
    class that the whole image makes, it warns, and varies real images instead. A fitted sampler
    holds real images. See :class:`GANSampler` for the other parameters and methods; ``n_steps``
    counts the network's updates, and with 0 only the defects that you mark are pasted.

    Parameters
    ----------
    background : label, default=None
        The class of good images; by default, the commonest.

    Attributes
    ----------
    background_ : label
        That class.
    n_images_ : int
        The length of ``X``.
    pasted_classes_ : ndarray
        The classes whose defects are pasted.
    masks_ : ndarray of bool, of shape (n, H, W)
        For each image of ``X``, the region that is pasted. At most 512 images of a class have one.

    Examples
    --------
    >>> import numpy as np
    >>> from imbgan import TransplantSampler
    >>> X = np.random.default_rng(0).integers(100, 140, (48, 24, 24), dtype=np.uint8)
    >>> y = np.repeat(["spot", "good"], [8, 40])
    >>> X[:8, 5:9, 12:16] = 20
    >>> sampler = TransplantSampler(n_steps=50, random_state=0)
    >>> X_res, y_res = sampler.fit_resample(X, y)
    >>> X_res.shape, sampler.masks_[:, 7, 14].sum().item()
    ((80, 24, 24), 8)
    """

    background: Any = param(None, allowed.NONE | Constraint("a label", np.isscalar))

    method = Transplant
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"masks": True, "boxes": True}
    __metadata_request__fit_resample: ClassVar[dict[str, bool]] = __metadata_request__fit

    def fit(self, X: Any, y: Any, masks: Any = None, boxes: Any = None) -> Self:
        """Find the defects, so that :meth:`sample` can be called. See :meth:`fit_resample`."""
        with unchanged_on_failure(self):
            inputs, _ = self._read(X, y)
            self._fit(inputs, range(len(self.classes_)), masks=masks, boxes=boxes)
        return self

    def fit_resample(self, X: Any, y: Any, masks: Any = None, boxes: Any = None) -> tuple[Any, Any]:
        """Add pastes to the rare classes. ``sample_indices_`` gives the image of each one's defect.

        Parameters
        ----------
        X, y
            Images and their labels, as for :class:`GANSampler`.
        masks : array or list, default=None
            For each image, an ``(H, W)`` array that is above 0 on the defect. Where it is empty or
            ``None``, the defect is looked for. A class with any mask or box is always pasted.
        boxes : array or list, default=None
            For each image, ``(left, top, right, bottom)`` in pixels, a list of those, or ``None``.

        Returns
        -------
        X_resampled, y_resampled
            The labelled input images, unchanged, and then the added ones, in the input's types.
        """
        return self._resample(X, y, masks=masks, boxes=boxes)

    @property
    def masks_(self) -> np.ndarray:
        size = self._trained_model().codec.layout.shape[1:]
        masks = np.zeros((self.n_images_, *size), dtype=bool)
        for defect in self._defects:
            masks[defect.row][defect.window] = defect.mask
        return masks

    @property
    def pasted_classes_(self) -> np.ndarray:
        return self.classes_[sorted({defect.label for defect in self._defects})]

    @property
    def _defects(self) -> list[Defect]:
        return self._trained_model().synthesizer.source.defects

    def _read(self, X: Any, y: Any) -> tuple[Inputs, np.ndarray]:
        inputs, n_added = super()._read(X, y)
        if isinstance(self._backbone_for(inputs.X), MLPBackbone):
            raise ValueError(
                "TransplantSampler is for images. For a table, use MFCGANSampler. For flattened "
                "images, set backbone=ConvBackbone(image_shape=...)."
            )
        self.background_ = self.classes_[self._find_background(inputs.labels, inputs.counts)]
        self.n_images_ = len(inputs.X)
        return inputs, n_added

    def _number_classes(self, y: Any, counts: np.ndarray) -> None:
        self.background = self._find_background(read_labels(y, self.unlabeled)[0], counts)
        super()._number_classes(y, counts)

    def _find_background(self, labels: LabelCodec, counts: np.ndarray) -> int:
        classes, advice = labels.classes.tolist(), "If no class is free of defects, use"
        if self.background is None:
            if len(tied := np.flatnonzero(counts == counts.max()).tolist()) == 1:
                return int(tied[0])
            fault = f"Classes {', '.join(map(labels.name_of, tied))} are equally common"
        elif self.background in classes:
            return classes.index(self.background)
        else:
            fault = f"background={self.background!r} is not among the classes, {classes}"
        raise ValueError(
            f"{fault}. Name the good class as background. {advice} AnchoredGANSampler."
        )

    def _given(self, real: TrainingSet, **marks: Any) -> tuple[Any, ...]:
        inputs, layout = real.inputs, real.codec.layout
        if isinstance(layout, SignalLayout):
            raise ValueError(
                "TransplantSampler is for images. For signals, use AnchoredGANSampler."
            )
        background = self._find_background(inputs.labels, inputs.counts)
        marks, rows = read_marks(len(inputs.X), **marks), inputs.labelled
        rare = rows[inputs.class_indices[rows] != background].tolist() if marks else []
        given = {
            row: own for row in rare if (own := read_region(marks, row, layout.shape[1:])).any()
        }
        if self.n_steps == 0 and not given:
            raise ValueError("With n_steps=0 no defect is looked for, so give masks or boxes.")
        self._is_all_given = bool(given) and len(given) == len(rare)
        return background, given

    def _settings(self, defaults: Settings) -> Settings:
        settings = super()._settings(defaults)
        return dataclasses.replace(settings, n_steps=0) if self._is_all_given else settings

    def _fit(self, inputs: Inputs, wanted: Sequence[int], **marks: Any) -> tuple[Model, Job] | None:
        if fitted := super()._fit(inputs, wanted, **marks):
            others = set(fitted[0].judged) - {self.classes_.tolist().index(self.background_)}
            if varied := [inputs.labels.name_of(k) for k in wanted if k in others]:
                why = "has no mask or box" if self.n_steps == 0 else "is made by the whole image"
                warn(
                    f"Class {', '.join(varied)} {why}, so its real images are varied and not "
                    "pasted. If it does lie in a region, mark that with masks or boxes.",
                    GeneratorWarning,
                )
        return fitted

    def _parents(self, model: Model, job: Job) -> tuple[type[Variants], Any]:
        is_usable = np.isin(job.real.inputs.class_indices, model.judged)
        is_usable[[defect.row for defect in self._defects]] = True
        return Pastes, is_usable

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = tags.input_tags.sparse = False
        tags.input_tags.allow_nan = tags.input_tags.string = False
        return tags
