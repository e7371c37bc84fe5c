"""Label the unlabelled images that a model is surest of."""

import copy
import dataclasses

import numpy as np
from scipy.special import log_softmax

from ._fitting import Ensemble
from ._nesting import takes_weights
from ._trainer import Trainer

SUREST = 0.7  # of the number that a class would have, if the pool were like the labelled rows
WEIGHT = 1 / 3


def with_guesses(trainer: Trainer, teachers: Ensemble) -> Trainer:
    """Return a trainer that also adds those images. The teachers must not know its test rows."""
    data = copy.copy(trainer.data)
    pool = np.flatnonzero(~data.is_labelled & (trainer.weights > 0))
    # These scores take all classes as equally common, so what may be rare is never called common.
    scores = log_softmax(np.mean(teachers.scores(data.take(pool), data.classes), axis=0)[0], axis=1)
    counts, order = data.count(data.targets)[0], np.argsort(-scores.max(axis=1), kind="stable")
    pool, said, data.guesses = pool[order], scores.argmax(axis=1)[order], data.guesses.copy()
    for label, n_kept in enumerate((SUREST * len(pool) * counts / counts.sum()).astype(int)):
        data.guesses[pool[said == label][:n_kept]] = label
    is_lighter = ~data.is_labelled & takes_weights(teachers.members[0].estimator)
    return dataclasses.replace(
        trainer, data=data, weights=trainer.weights * np.where(is_lighter, WEIGHT, 1)
    )
