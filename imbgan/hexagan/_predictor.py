"""What the imputer and the classifier share: both run HexaGAN's networks on new rows."""

import copy
import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np
import torch
from sklearn.utils.validation import validate_data
from torch import Tensor

from .. import _parameters as rules
from .._torch_state import private_torch
from ..data import Container, Encoded, Inputs, NewTable, TableCodec, read_rows
from ..nn import Backbone, MLPBackbone, Recipe
from ..samplers import GANEstimator, in_chunks
from ._game import HexaGame
from ._networks import HexaNetworks

N_STEPS = 300


class HexaPredictor(GANEstimator):
    _game = HexaGame
    _rules: ClassVar[Mapping[str, rules.Rule]] = {
        **GANEstimator._rules,
        "backbone": rules.AUTO | rules.instance_of(MLPBackbone, "an MLPBackbone"),
    }

    def _default_recipe(self, backbone: Backbone) -> Recipe:
        recipe = backbone.recipe()
        return dataclasses.replace(recipe, n_steps=max(N_STEPS, recipe.n_steps), class_balance=0.0)

    def _fit(self, inputs: Inputs) -> Encoded:
        self._refuse_images(inputs.X)
        self._begin_fit(inputs)
        backbone, codec, encoded = self._encode(inputs)
        self._train(inputs, backbone, codec, encoded)
        return encoded

    def _read_new(self, X: Any) -> tuple[NewTable, Container]:
        codec = self._trained_model().codec
        assert isinstance(codec, TableCodec)
        rows, container = read_rows(X)
        self._refuse_images(rows)
        validate_data(self, rows, reset=False, skip_check_array=True)
        return NewTable(codec, rows), container

    def _run(
        self, method: Callable[[HexaNetworks, Tensor, Tensor], Tensor], encoded: Encoded
    ) -> np.ndarray:
        """In float64, a row's result does not depend on which rows come with it."""
        model, outputs = self._trained_model(), []
        networks: Any = copy.deepcopy(model.generator).double()
        with private_torch(self.n_threads), torch.no_grad():
            for chunk in map(torch.from_numpy, in_chunks(np.arange(len(encoded)), model.codec)):
                outputs.append(
                    method(networks, encoded[chunk].double(), encoded.observed_at(chunk))
                )
        if not all(output.isfinite().all() for output in outputs):
            raise FloatingPointError("The networks made non-finite values. Lower learning_rate.")
        return torch.cat(outputs).numpy()

    def _refuse_images(self, rows: Any) -> None:
        if len(rows.shape) > 2:
            raise ValueError(f"{type(self).__name__} takes a table, but X has shape {rows.shape}.")

    def __sklearn_is_fitted__(self) -> bool:
        return getattr(self, "_model", None) is not None
