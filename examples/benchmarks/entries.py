"""The models that the benchmarks compare, by their names in the tables. Each is left unseeded."""

from typing import Any

from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.pipeline import make_pipeline
from sklearn.base import clone

import imbgan
from imbgan import ResampledClassifier

RECIPE = "ResampledClassifier"
GANS = {
    "MFC-GAN": imbgan.MFCGANSampler(),
    "anchored": imbgan.AnchoredGANSampler(),
    "AC-GAN": imbgan.ACGANSampler(),
    "FSC-GAN": imbgan.FSCGANSampler(),
    "DCGAN": imbgan.DCGANSampler(),
    "BAGAN": imbgan.BAGANSampler(),
    "DAGAN": imbgan.DAGANSampler(),
    "HexaGAN": imbgan.HexaGANSampler(),
}
COPIES, FLAT_SMOTE = imbgan.FlatSampler(RandomOverSampler()), imbgan.FlatSampler(SMOTE())


def small_cnn(**settings: Any) -> imbgan.CNNClassifier:
    """The plain network, under which samplers differ most. network.py scores the default one."""
    return imbgan.CNNClassifier(architecture="small", **settings)


def prefixed(first: Any, estimator: Any) -> Any:
    """A pipeline may not hold another, so the estimator's own steps are taken out."""
    return make_pipeline(first, *dict(getattr(estimator, "steps", [("", estimator)])).values())


def after(samplers: dict[str, Any], estimator: Any) -> dict[str, Any]:
    return {name: prefixed(sampler, estimator) for name, sampler in samplers.items()}


def tuned(estimator: Any) -> dict[str, Any]:
    return {"tuned threshold": ResampledClassifier(None, estimator)}


def seeded(model: Any, seed: int) -> Any:
    names = [name for name in model.get_params() if name.endswith("random_state")]
    return clone(model).set_params(**dict.fromkeys(names, seed))
