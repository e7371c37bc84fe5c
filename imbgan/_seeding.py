"""Turn a random_state into a seed, and pass it on."""

import copy
from typing import Any

import numpy as np
from sklearn.base import clone


def resolve_seed(random_state: Any) -> int:
    """Turn a ``random_state`` into a seed. ``None`` leaves numpy's global state alone."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31 - 1)
    return int(np.random.default_rng(random_state).integers(2**62))


def seeded_clone(estimator: Any, seed: int | None) -> Any:
    """Clone, and pass the seed on to any part that has none of its own."""
    try:
        estimator = clone(estimator, safe=False)
    except RuntimeError:  # CatBoost fails clone's own check when it has a list of cat_features
        estimator = copy.deepcopy(estimator)
    if not hasattr(estimator, "get_params"):
        return estimator
    unseeded = [
        name
        for name, value in estimator.get_params().items()
        if name.split("__")[-1] == "random_state" and value is None and "callbacks" not in name
    ]
    if seed is not None and unseeded:
        estimator.set_params(**dict.fromkeys(unseeded, seed % 2**31))
    return estimator
