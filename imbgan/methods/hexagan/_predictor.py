"""What the imputer and the classifier share: both run HexaGAN's networks on new rows."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from sklearn.utils.validation import validate_data
from torch import Tensor

from ... import _constraints as allowed
from ..._constraints import param
from ..._torch_state import private_torch
from ...data import Container, Inputs, read_rows
from ...encoding import Encoded, NewTable, TableCodec, TableLayout
from ...nn import Backbone, MLPBackbone
from ...samplers import GANEstimator
from ...training import Settings
from ._method import HexaGAN
from ._networks import HexaNetworks


class HexaGANForNewRows(HexaGAN):
    defaults: ClassVar[Mapping[type, Settings]] = {
        TableLayout: Settings(n_steps=300, batch_size=128, class_balance=0.0)
    }
    plain_defaults: ClassVar[Mapping[type, Settings]] = {
        TableLayout: Settings(n_steps=1500, batch_size=128, class_balance=0.0)
    }


@dataclass(kw_only=True, eq=False, repr=False)
class HexaPredictor(GANEstimator):
    method = HexaGANForNewRows
    backbone: Backbone | str = param(
        "auto", allowed.AUTO | allowed.instance_of(MLPBackbone, "an MLPBackbone")
    )

    def _fit(self, inputs: Inputs, wanted: Sequence[int]) -> Encoded:
        self._refuse_images(inputs.X)
        with private_torch(self.n_threads):
            real = self._encode(inputs)
            self._train(self._build(real, wanted))
        return real.encoded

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
        networks: Any = copy.deepcopy(model.synthesizer.source).double()
        with private_torch(self.n_threads), torch.no_grad():
            for chunk in map(torch.from_numpy, model.chunks(len(encoded))):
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
