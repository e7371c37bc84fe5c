"""How CNNClassifier trains: its batches, augmentation, weighted and adjusted loss, and Ctrl-C."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.utils.data import DataLoader

from ..nn import RandomSource, random_move, small_move
from ._callback_checks import is_early_stop, refuse_unwatchable
from ._dataset import ImageDataset, WholeBatches, is_encoded
from ._graphed import GraphedPass
from ._mixing import Mixer
from ._portable import PortableNet
from ._schedule import WarmUpAndDecay
from ._scoring import score_on_labels
from ._targets import Classes

LOADERS = "iterator_train", "iterator_valid"


class TrainingNet(PortableNet):
    """Adapts skorch's hooks. The settings that it reads are CNNClassifier's."""

    targets_: Classes
    random_: RandomSource
    gives_probabilities_: bool | None
    _graphed: GraphedPass | None = None  # only while training

    def _train(self, dataset: ImageDataset, fit_params: dict[str, Any]) -> None:
        """As skorch's ``partial_fit``, which would swallow Ctrl-C and return an untrained net."""
        targets, device = dataset.y.numpy(), torch.device(self.device)
        weights = self.targets_.class_weights(self.class_weight)
        prior = self.logit_adjustment * self.targets_.log_prior(weights)
        self.class_weights_, self.log_prior_ = (
            torch.tensor(values, dtype=torch.float32, device=device) for values in (weights, prior)
        )
        self.row_weights_: Tensor | None = None
        # skorch's callbacks expect batches on the host.
        if not self.callbacks and all(map(self._has_plain_loader, LOADERS)):
            dataset.move_to(device)
        self.notify("on_train_begin", X=dataset, y=targets)
        try:
            with self._graphs(device.type == "cuda" and not fit_params and self._is_stock()):
                self.fit_loop(dataset, targets, self.n_epochs_, **fit_params)
        except BaseException as error:
            if not (isinstance(error, KeyboardInterrupt) and is_early_stop(error)):
                for _, callback in self.callbacks_:
                    if isinstance(callback, WarmUpAndDecay):
                        callback.on_train_end(self)
                raise
        self.notify("on_train_end", X=dataset, y=targets)

    def _is_stock(self) -> bool:
        """Tell whether a step runs no code of the user's, which a graph would run only once."""
        raise NotImplementedError

    @contextmanager
    def _graphs(self, is_wanted: bool) -> Iterator[None]:
        if not is_wanted:
            yield
            return
        weights = list(self.module_.parameters())
        self._graphed = GraphedPass(self._find_gradients, weights, self.random_.generator)
        try:
            yield
        finally:
            self._graphed.close()
            del self._graphed

    def get_default_callbacks(self) -> list[tuple[str, Any]]:
        return [*super().get_default_callbacks(), ("schedule", WarmUpAndDecay())]

    def on_train_begin(self, net: Any, X: Any = None, y: Any = None, **kwargs: Any) -> None:
        refuse_unwatchable(self)
        score_on_labels(self)

    def on_epoch_end(self, net: Any, **kwargs: Any) -> None:
        if not torch.stack([weight.isfinite().all() for weight in self.module_.parameters()]).all():
            raise FloatingPointError("The network's weights are no longer finite. Lower lr.")

    def get_params_for(self, prefix: str) -> dict[str, Any]:
        params = super().get_params_for(prefix)
        if prefix == "criterion":
            for name in params.keys() & {"weight", "pos_weight"}:
                if params[name] is not None:
                    params[name] = torch.as_tensor(params[name], dtype=torch.float32)
        if prefix == "iterator_train" and not {"sampler", "batch_sampler"} & params.keys():
            return {"shuffle": True, "generator": self.shuffler_.generator, **params}
        # Even an unshuffled loader draws a seed, by default from the global generator.
        return {"generator": torch.Generator(), **params} if "iterator" in prefix else params

    def batches_per_epoch(self, n_rows: int) -> int:
        size: Any = self.get_params_for("iterator_train").get("batch_size", self.batch_size)
        return 1 if size == -1 else math.ceil(n_rows / size)

    def _has_plain_loader(self, name: str) -> bool:
        is_plain = self.get_params_for(name).keys() <= {"shuffle", "generator", "batch_size"}
        return is_plain and getattr(self, name) is DataLoader

    def get_iterator(self, dataset: Any, training: bool = False) -> Any:
        name = "iterator_train" if training else "iterator_valid"
        if not (is_encoded(dataset) and self._has_plain_loader(name)):
            return super().get_iterator(dataset, training)
        settings: Any = {"batch_size": self.batch_size, **self.get_params_for(name)}
        size = len(dataset) if settings["batch_size"] == -1 else int(settings["batch_size"])
        return WholeBatches(dataset, size, settings["generator"], settings.get("shuffle", False))

    def run_single_epoch(
        self, iterator: Any, training: bool, prefix: str, step_fn: Any, **fit_params: Any
    ) -> None:
        """With no callback of the user's to read them, losses reach the host once an epoch."""
        if iterator is None or self.callbacks:
            super().run_single_epoch(iterator, training, prefix, step_fn, **fit_params)
            return
        losses, records = [], []
        for batch in iterator:
            self.notify("on_batch_begin", batch=batch, training=training)
            step = step_fn(batch, **fit_params)
            self.history.record_batch(f"{prefix}_batch_size", len(batch[0]))
            self.notify("on_batch_end", batch=batch, training=training, **step)
            losses.append(step["loss"].detach())
            records.append(self.history[-1]["batches"][-1])
        for record, loss in zip(records, torch.stack(losses).tolist(), strict=True):
            record[f"{prefix}_loss"] = loss
        self.history.record(f"{prefix}_batch_count", len(losses))

    def _take_weights(self, batch: Any) -> Any:
        """skorch and its callbacks expect pairs, so the weights leave the batch in place."""
        self.row_weights_ = batch.pop().to(self.device) if len(batch) > 2 else None
        return batch

    def train_step(self, batch: Any, **fit_params: Any) -> Any:
        if self._graphed is None:
            return super().train_step(self._augment(batch), **fit_params)
        loss = self._graphed([part.to(self.device) for part in batch])
        self.optimizer_.step()
        return {"loss": loss, "y_pred": None}  # no default callback reads it in training

    def _find_gradients(self, batch: list[Tensor]) -> Tensor:
        self.optimizer_.zero_grad()
        return self.train_step_single(self._augment(batch))["loss"].detach()

    def _augment(self, batch: Any) -> tuple[Tensor, Tensor]:
        images, targets = (part.to(self.device) for part in self._take_weights(batch))
        if self.augmentation:
            images = random_move(
                images, float(self.augmentation), small_move(self.codec_.layout), self.random_
            )
        if self.mirror:
            images = images.flip(3).where(self.random_.uniform(len(images), 1, 1, 1) < 0.5, images)
        if self.mixing is not None:
            sizes = torch.from_numpy(self.targets_.sizes).to(images.device)
            images, targets = Mixer(self.mixing, self.mixing_alpha, sizes, self.rng_)(
                images, targets
            )
        return images, targets

    def validation_step(self, batch: Any, **fit_params: Any) -> Any:
        return super().validation_step(self._take_weights(batch), **fit_params)

    def evaluation_step(self, batch: Any, training: bool = False) -> Any:
        return super().evaluation_step(batch[:2], training)

    def infer(self, x: Any, **fit_params: Any) -> Any:
        """Return logits, also from a module that ends in a softmax."""
        output = super().infer(x, **fit_params)
        scores, n_outputs = first_output(output), len(self.classes_)
        if self.gives_probabilities_ is None:
            if scores.shape[1:] != (n_outputs,):
                raise ValueError(
                    f"The module gives outputs of shape {tuple(scores.shape[1:])} for an image, "
                    f"but y has {n_outputs} classes. End it in a layer of that width."
                )
            is_unit = (scores.sum(1) - 1).abs().max() < 1e-4
            self.gives_probabilities_ = bool(is_unit and scores.min() >= 0)
        if not self.gives_probabilities_:
            return output
        logits = scores.clamp(min=1e-30).log()
        return (logits, *output[1:]) if isinstance(output, tuple) else logits

    def get_loss(self, y_pred: Any, y_true: Any, X: Any = None, training: bool = False) -> Tensor:
        if training and self.logit_adjustment:
            adjusted = first_output(y_pred) + self.log_prior_
            y_pred = (adjusted, *y_pred[1:]) if isinstance(y_pred, tuple) else adjusted
        if isinstance(self.criterion_, torch.nn.NLLLoss):  # skorch takes the log itself
            y_pred = y_pred.softmax(1)
        rows, self.row_weights_ = self.row_weights_, None
        if rows is None and self.class_weight is None:
            return super().get_loss(y_pred, y_true, X, training)
        losses = self._row_losses(y_pred, y_true)
        losses = losses * self.targets_.weigh(
            y_true.to(self.device), self.class_weights_.to(self.device)
        )
        return losses.mean() if rows is None else (losses.movedim(0, -1) * rows).mean()

    def _row_losses(self, y_pred: Any, y_true: Tensor) -> Tensor:
        criterion = self.criterion_
        if not hasattr(criterion, "reduction"):
            raise ValueError(
                "class_weight and sample_weight need a criterion with a `reduction` attribute, "
                "which gives one loss for each image when it is 'none'."
            )
        reduction, criterion.reduction = criterion.reduction, "none"
        try:
            return super().get_loss(y_pred, y_true)
        finally:
            criterion.reduction = reduction


def first_output(output: Any) -> Tensor:
    return output[0] if isinstance(output, tuple) else output
