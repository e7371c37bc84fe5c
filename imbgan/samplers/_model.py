"""A trained synthesizer, with what it needs to write rows in the user's types."""

import copy
import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from .._parameters import resolve_seed
from ..data import (
    Codec,
    Container,
    Inputs,
    LabelCodec,
    Rows,
    bytes_per_row,
    concatenate,
)
from ..nn import RandomSource
from ..synthesis import ClassCheck, Draw, Guard, Synthesizer
from ._own_rules import OwnRules


@dataclass
class Model:
    """Every field is saved, under its own name."""

    synthesizer: Synthesizer  # on the CPU, so that it loads on any machine
    guard: Guard
    codec: Codec
    container: Container
    labels: LabelCodec
    row_bytes: float
    chunk_rows: int  # generating in chunks keeps the floats and feature maps small
    seed: int
    n_draws: int = 0

    @classmethod
    def of(cls, synthesizer: Synthesizer, codec: Codec, inputs: Inputs, seed: int) -> "Model":
        fitting = 2**19 // math.prod(codec.layout.shape)
        chunk_rows = min(8192, max(codec.min_chunk_rows, fitting))
        row_bytes = float(bytes_per_row(inputs.X))
        no_guard = Guard([], np.empty(0), np.empty(0, dtype=int))
        return cls(
            synthesizer,
            no_guard,
            codec,
            inputs.container,
            inputs.labels,
            row_bytes,
            chunk_rows,
            seed,
        )

    @property
    def served(self) -> list[int]:
        """The classes that the synthesizer can make."""
        return list(filter(self.synthesizer.serves, range(len(self.labels.classes))))

    def next_seed(self, random_state: Any) -> int:
        if random_state is None:
            self.n_draws += 1
            # Each epoch's workers are fresh copies of this model, with seeds of their own.
            worker = torch.utils.data.get_worker_info()
            random_state = [self.seed, self.n_draws, *([worker.seed] if worker else [])]
        return resolve_seed(random_state)

    def synthesizer_on(self, device: torch.device) -> Synthesizer:
        tensors = self.synthesizer.state_dict().values()
        is_there = all(tensor.device.type == device.type for tensor in tensors)
        return self.synthesizer if is_there else copy.deepcopy(self.synthesizer).to(device)

    def chunks(self, n_rows: int, scale: float = 1) -> list[np.ndarray]:
        size = math.ceil(self.chunk_rows * scale)
        return [np.arange(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]

    @torch.no_grad()
    def draft(
        self, draw: Draw, labels: np.ndarray, random: RandomSource, rng: np.random.Generator
    ) -> np.ndarray:
        generated = checked(draw(torch.tensor(labels, device=random.device), random))
        return self.codec.draft(self.codec.blur(generated, labels, rng))

    def write(self, drafts: np.ndarray, labels: np.ndarray, identifiers: dict[int, Rows]) -> Rows:
        return self.codec.write(drafts, self.worked_out(drafts, labels), identifiers)

    def worked_out(self, drafts: np.ndarray, labels: np.ndarray) -> dict[int, np.ndarray]:
        """Return the amounts of any columns that are sums or products of others."""
        rules = self.guard.rules
        return rules.draft(drafts, labels).worked_out if len(rules.rules) else {}

    def generate(
        self,
        labels: np.ndarray,
        seed: int,
        device: torch.device,
        own: OwnRules | None = None,
        real: Inputs | None = None,
    ) -> list[Rows]:
        """Return a row for each class index, in chunks. With ``real``, they are to join those."""
        synthesizer, parts = self.synthesizer_on(device), []
        random, rng = RandomSource(seed, device), np.random.default_rng(seed)
        kinds = (
            [synthesizer.sample] if real is None else [synthesizer.oversample, synthesizer.sample]
        )
        test = self.test_of(own, real)

        def draw(kind: Draw, asked: np.ndarray, places: np.ndarray) -> np.ndarray:
            return self.draft(kind, asked[places], random, rng)

        for chunk in self.chunks(len(labels)):
            draws = [functools.partial(draw, kind, labels[chunk]) for kind in kinds]
            drafts, refused = self.guard.redraw(draws, labels[chunk], rng, test)
            if len(refused) and self.guard.may_copy:
                drafts[refused] = self.guard.copies(labels[chunk][refused], rng, test)
            elif len(refused):
                drafts[refused] = self._insist(
                    synthesizer, labels[chunk][refused], random, rng, test
                )
            identifiers = self.codec.identify(labels[chunk], real, rng, chunk[0])
            parts.append(self.write(drafts, labels[chunk], identifiers))
        return parts

    def _insist(
        self,
        synthesizer: Synthesizer,
        labels: np.ndarray,
        random: RandomSource,
        rng: np.random.Generator,
        test: Any,
    ) -> np.ndarray:
        """Draw whole batches of each class, for as long as they have rows that pass."""
        size, found = min(self.chunk_rows, self.guard.most_in_vain // 2), []
        most_in_vain = min(self.guard.most_in_vain, max(4 * size, 64))
        for label, n_left in zip(*np.unique(labels, return_counts=True), strict=True):
            asked, n_in_vain = np.full(size, label), 0
            while n_left:
                kind = synthesizer.oversample if n_in_vain else synthesizer.sample
                drafts = self.draft(kind, asked, random, rng)
                found.append(drafts[self.guard.screen(drafts, asked, rng, test)][:n_left])
                n_left -= len(found[-1])
                if (n_in_vain := 0 if len(found[-1]) else n_in_vain + size) >= most_in_vain:
                    raise ValueError(
                        f"Cannot draw class {self.labels.name_of(label)}: the generator's rows "
                        f"{' or '.join(self.guard.faults(drafts, asked, rng, test))}. "
                        "fit_resample adds copies of real rows in their place, but sample does not."
                    )
        return np.concatenate(found)[np.argsort(np.argsort(labels, kind="stable"))]

    @torch.no_grad()
    def vary(
        self,
        synthesizer: Synthesizer,
        anchors: Tensor,
        labels: np.ndarray,
        random: RandomSource,
        rng: np.random.Generator,
        test: Any,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return a draft for each anchor, and the places where the guard refused every try."""

        def draw(places: np.ndarray) -> np.ndarray:
            asked = torch.tensor(labels[places], device=random.device)
            return self.codec.draft(checked(synthesizer.vary(anchors[places], asked, random)))

        return self.guard.redraw([draw], labels, rng, test)

    def likeliest_classes(self, rows: Tensor) -> Tensor:
        """Name the class whose limits suit each row. With no class check, all have the same."""
        for check in self.guard.checks:
            if isinstance(check, ClassCheck):
                if rows.shape[1:] != (shape := self.codec.layout.shape):
                    rows = F.adaptive_avg_pool2d(rows, shape[1:])  # type: ignore[arg-type]
                votes = check.judge(self.codec.draft(rows))
                return torch.from_numpy(votes.argmax(axis=1)).to(rows.device)
        return rows.new_zeros(len(rows), dtype=torch.long)

    def sample(
        self, labels: np.ndarray, seed: int, device: torch.device, own: OwnRules | None = None
    ) -> tuple[Any, Any]:
        """Return generated rows and their labels, in the user's containers."""
        rows = concatenate([self.codec.template, *self.generate(labels, seed, device, own)])
        return self.container.wrap(rows), self.labels.container.wrap(self.labels.decode(labels))

    def test_of(self, own: OwnRules | None, real: Inputs | None) -> Any:
        def test(drafts: np.ndarray, labels: np.ndarray) -> np.ndarray:
            assert own is not None
            identifiers = self.codec.identify(labels, real, np.random.default_rng(0))
            return own.allow(
                self.container.wrap(self.write(drafts, labels, identifiers)), len(drafts)
            )

        return test if own and own.functions else None


def checked(rows: Tensor) -> Tensor:
    if not rows.isfinite().all():
        raise FloatingPointError("The generator made non-finite values. Lower learning_rate.")
    return rows
