"""Cut two classes to 50 images, fit each model, and score it on the test images."""

import time
from typing import Any

import numpy as np
from sklearn.metrics import recall_score

from imbgan import (
    BalancedBatches,
    DynamicSampling,
    EOSClassifier,
    ResampledClassifier,
    TwoPhaseClassifier,
)

from ablations import AidedCopies, StartAlone
from datasets import cut_classes, load_images
from entries import COPIES, FLAT_SMOTE, GANS, RECIPE, after, seeded, small_cnn, tuned
from results import parse_arguments, record
from rivals import HandPicked

SETS, N_RUNS = ["mnist", "fashion", "cifar10", "scenes", "tiles"], 2
CNN = small_cnn()
MAIN = {
    "none": CNN,
    **after({"copies": COPIES, "SMOTE": FLAT_SMOTE, "augmentation": HandPicked()}, CNN),
    "adjusted loss": small_cnn(logit_adjustment=1),
    "adjusted loss + augmentation": small_cnn(logit_adjustment=1, augmentation=1),
    **tuned(CNN),
    **after({name: GANS[name] for name in ("MFC-GAN", "anchored")}, CNN),
    RECIPE: ResampledClassifier(GANS["anchored"], CNN, added_weight=1),
}
# These run on fashion alone.
OTHERS = {
    **after({name: gan for name, gan in GANS.items() if name not in MAIN}, CNN),
    **after({"MFC-GAN, untrained": StartAlone(), "MFC-GAN's steps on copies": AidedCopies()}, CNN),
    **after({"copies + MixUp": COPIES}, small_cnn(mixing="mixup")),
    "balanced batches": small_cnn(callbacks=[BalancedBatches()]),
    "dynamic sampling": small_cnn(callbacks=[DynamicSampling()]),
    "two phases": TwoPhaseClassifier(CNN),
    "EOS": EOSClassifier(CNN),
}


def score(model: Any, data: tuple[np.ndarray, ...], run: int) -> dict[str, float]:
    X, y, X_test, y_test = data
    (kept, rare), start = cut_classes(y, run), time.process_time()
    model = seeded(model, run).fit(X[kept], y[kept])
    seconds = time.process_time() - start
    recalls = recall_score(y_test, model.predict(X_test), average=None)
    return {
        "rare_recall": recalls[rare].mean(),
        "balanced_accuracy": recalls.mean(),
        "seconds": seconds,
    }


def main() -> None:
    args = parse_arguments(__doc__, MAIN | OTHERS, SETS)
    for dataset in args.sets:
        data = load_images(args.data, dataset)
        models = MAIN | OTHERS if dataset == "fashion" else MAIN
        for name in filter(models.__contains__, args.samplers):
            for run in range(N_RUNS):
                where = {"set": dataset, "sampler": name, "run": run}
                record("images", where, score(models[name], data, run))


if __name__ == "__main__":
    main()
