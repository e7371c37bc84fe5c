"""The one way to make rows: draw, repair, check, and draw again for those that are refused."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from ..data import Rows, concatenate
from ..synthesis import passes
from ._model import Model
from ._plans import Maker, Plan

Attempt = Callable[[np.ndarray, bool], tuple[np.ndarray, list[Any]]]


@torch.no_grad()
def make_rows(maker: Maker, plan: Plan, asked: np.ndarray | None = None) -> list[Rows]:
    """Return the plan's rows, or some, in chunks. Each has passed the rules and the class check.

    A row that fails every try becomes a real one if the guard may copy, and is otherwise an error.
    """
    model, guard, parts = maker.model, maker.model.guard, []

    def attempt(places: np.ndarray, is_wide: bool) -> tuple[np.ndarray, list[Any]]:
        quantized = plan.draw(maker, places, is_wide)
        results = guard.run(quantized, plan.labels[places], maker.rng, plan.skipped)
        results += plan.check(maker, places, quantized)
        if maker.own.functions:
            is_allowed = maker.allows(plan.write(maker.aside, places, quantized))
            results.append(("break a function in `rules`", is_allowed))
        return quantized, results

    asked = np.arange(len(plan.labels)) if asked is None else asked
    for chunk in (asked[own] for own in model.chunks(len(asked))):
        quantized, results = attempt(chunk, plan.joined is not None)
        left = np.flatnonzero(~passes(results, len(chunk)))
        for n_done in range(1, guard.n_tries):
            if len(left):  # the later tries keep closer to the real rows
                is_wide = plan.joined is not None and 2 * n_done < guard.n_tries
                quantized[left], results = attempt(chunk[left], is_wide)
                left = left[~passes(results, len(left))]
        if len(left) and guard.may_copy:
            parts.append(plan.write_with_copies(maker, chunk, quantized, left))
            continue
        if len(left):
            quantized[left] = _draw_in_bulk(model, plan, chunk[left], attempt)
        parts.append(plan.write(maker, chunk, quantized))
    return parts


def _draw_in_bulk(model: Model, plan: Plan, places: np.ndarray, attempt: Attempt) -> np.ndarray:
    """Draw whole batches for each request, for as long as they have rows that pass."""
    size, found = min(model.chunk_rows, model.guard.most_in_vain // 2), []
    most_in_vain = min(model.guard.most_in_vain, max(4 * size, 64))
    requests = plan.requests[places]
    _, firsts, counts = np.unique(requests, return_index=True, return_counts=True)
    for place, n_left in zip(places[firsts], counts, strict=True):
        n_in_vain = 0
        while n_left:
            quantized, results = attempt(np.full(size, place), n_in_vain > 0)
            found.append(quantized[passes(results, size)][:n_left])
            n_left -= len(found[-1])
            if (n_in_vain := 0 if len(found[-1]) else n_in_vain + size) >= most_in_vain:
                shares = [(fault, np.mean(marks)) for fault, marks in results]
                limit = max(0.5, 1.1 * min(share for _, share in shares))
                faults = dict.fromkeys(fault for fault, share in shares if share < limit)
                raise ValueError(
                    f"Cannot {plan.describe(model, place)}: the generator's rows "
                    f"{' or '.join(faults)}. fit_resample adds copies of real rows in their "
                    "place, but sample does not."
                )
    return np.concatenate(found)[np.argsort(np.argsort(requests, kind="stable"))]


def make_as_given(maker: Maker, plan: Plan) -> Any:
    """Return a plan's rows in the user's container."""
    model = maker.model
    return model.container.wrap(concatenate([model.codec.template, *make_rows(maker, plan)]))


def sample_rows(maker: Maker, labels: np.ndarray) -> tuple[Any, Any]:
    codec = maker.model.labels
    return make_as_given(maker, Plan(labels)), codec.container.wrap(codec.decode(labels))
