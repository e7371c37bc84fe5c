"""What to make: new rows, variants or copies. ``places`` are positions among a plan's labels."""

import dataclasses
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from ..data import Inputs, Rows, replace_rows, take
from ..encoding import EncodedRows, identify
from ..nn import RandomSource
from ..rules import Donors
from ..synthesis import KeepRules, MatchedDonors
from ._model import Model, checked
from ._own_rules import OwnRules
from ._training_set import TrainingSet


@dataclass(frozen=True)
class Maker:
    """All that making rows needs, but the plan."""

    model: Model
    own: OwnRules
    random: RandomSource
    rng: np.random.Generator

    @classmethod
    def seeded(cls, model: Model, own: OwnRules, seed: int, device: torch.device) -> "Maker":
        return cls(model.on(device), own, RandomSource(seed, device), np.random.default_rng(seed))

    def allows(self, rows: Rows) -> np.ndarray:
        return self.own.allow(rows, self.model.container)

    @property
    def aside(self) -> "Maker":
        """For rows that only the user's rules will see, which must not use up draws."""
        return dataclasses.replace(self, rng=np.random.default_rng(0))


@dataclass(frozen=True)
class Plan:
    """A new row for each label."""

    labels: np.ndarray
    # The rows that these are to join. Those lend identifiers, and call for a wider spread.
    joined: Inputs | None = dataclasses.field(default=None, kw_only=True)

    skipped: ClassVar[tuple[type, ...]] = ()  # only ever checks that fill cells in

    @property
    def requests(self) -> np.ndarray:
        """Rows with the same number here can stand in for each other."""
        return self.labels

    def draw(self, maker: Maker, places: np.ndarray, is_wide: bool) -> np.ndarray:
        synthesizer = maker.model.synthesizer
        source = synthesizer.oversample if is_wide else synthesizer.sample
        return maker.model.draw(source, self.labels[places], maker.random, maker.rng)

    def check(self, maker: Maker, places: np.ndarray, quantized: np.ndarray) -> list[Any]:
        """Return any results beyond the guard's own."""
        return []

    def write(self, maker: Maker, places: np.ndarray, quantized: np.ndarray) -> Rows:
        model, labels = maker.model, self.labels[places]
        identifiers = identify(model.codec, labels, self.joined, maker.rng, places[0])
        return model.codec.write(quantized, model.worked_out(quantized, labels), identifiers)

    def write_with_copies(
        self, maker: Maker, places: np.ndarray, quantized: np.ndarray, refused: np.ndarray
    ) -> Rows:
        """Put real rows in the place of the refused ones."""
        donors, labels = maker.model.guard.donors, maker.model.guard.donor_labels
        if maker.own.functions and len(donors):
            plan = Plan(labels, joined=self.joined)
            is_allowed = maker.allows(plan.write(maker.aside, np.arange(len(labels)), donors))
            donors, labels = donors[is_allowed], labels[is_allowed]
        if not np.isin(asked := self.labels[places[refused]], labels).all():
            raise ValueError(
                "A function in `rules` refuses every row of a class, so no row can be added to it."
            )
        quantized[refused] = Donors(donors, labels, maker.rng).pick(asked)
        return self.write(maker, places, quantized)

    def describe(self, model: Model, place: int) -> str:
        return f"draw class {model.labels.name_of(self.labels[place])}"


@dataclass(frozen=True)
class Variants(Plan):
    """A variant of each parent, which is a position in ``real``."""

    real: EncodedRows
    parents: np.ndarray

    @property
    def requests(self) -> np.ndarray:
        return self.parents

    def classes(self, places: np.ndarray) -> np.ndarray:
        """Return the classes whose limits the changes keep to."""
        return self.labels[places]

    def draw(self, maker: Maker, places: np.ndarray, is_wide: bool) -> np.ndarray:
        parents, random = self.parents[places], maker.random
        rows = self.real.encoded[torch.from_numpy(parents)].to(random.device)
        classes = torch.tensor(self.classes(places), device=random.device)
        varied = checked(self.vary(maker, parents, rows, classes))
        return self.real.complete(parents, self.real.codec.quantize(varied))

    def vary(self, maker: Maker, parents: np.ndarray, rows: Tensor, classes: Tensor) -> Tensor:
        return maker.model.synthesizer.vary(rows, classes, maker.random)

    def check(self, maker: Maker, places: np.ndarray, quantized: np.ndarray) -> list[Any]:
        return [(KeepRules.fault, self.real.fits(self.parents[places], quantized))]

    def write(self, maker: Maker, places: np.ndarray, quantized: np.ndarray) -> Rows:
        amounts = maker.model.worked_out(quantized, self.labels[places])
        return self.real.varied(self.parents[places], quantized, amounts)

    def write_with_copies(
        self, maker: Maker, places: np.ndarray, quantized: np.ndarray, refused: np.ndarray
    ) -> Rows:
        copies = take(self.real.rows, self.parents[places[refused]])
        for place in places[refused][~maker.allows(copies)]:
            raise ValueError(f"Cannot vary row {self.parents[place]}: its variants break a rule.")
        return replace_rows(self.write(maker, places, quantized), refused, copies)

    def describe(self, model: Model, place: int) -> str:
        return f"vary row {self.parents[place]}"


@dataclass(frozen=True)
class LooseCopies(Variants):
    """Copies, in which any category that could mark their class is redrawn."""

    real: TrainingSet

    skipped = (MatchedDonors,)

    def draw(self, maker: Maker, places: np.ndarray, is_wide: bool) -> np.ndarray:
        return self.real.quantized[self.parents[places]]
