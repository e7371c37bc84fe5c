"""Hide 50,000 of MNIST's labels, and follow how good each GAN's digits are as it trains.

A judge that learned from all the real labels says how many generated digits are what was asked for.
"""

import numpy as np
from sklearn.linear_model import LogisticRegression

from imbgan import CNNClassifier, ConvBackbone, FSCGANSampler, MFCGANSampler, SampleRecorder

from datasets import load_images
from results import parse_arguments, record

N_HIDDEN = 50_000
N_STEPS = 1500
N_RUNS = 2
SAMPLERS = {"FSC-GAN": FSCGANSampler, "MFC-GAN": MFCGANSampler}


def main() -> None:
    args = parse_arguments(__doc__, SAMPLERS)
    X, y, X_test, y_test = load_images(args.data, "mnist")
    judge = CNNClassifier(random_state=0).fit(X, y)
    # With the Gaussian start, digits are legible before the first step.
    backbone = ConvBackbone(
        gaussian_start=False, augmentation=0, output_moves=0, learn_mirroring=False
    )
    for name in args.samplers:
        for run in range(N_RUNS):
            labels = y.astype(int)
            labels[np.random.default_rng(run).choice(len(y), N_HIDDEN, replace=False)] = -1
            recorder = SampleRecorder(every=100, n_rows=100)
            SAMPLERS[name](
                unlabeled=-1,
                backbone=backbone,
                n_steps=N_STEPS,
                callbacks=[recorder],
                random_state=run,
            ).fit(X, labels)
            scores = {f"step {step}": judge.score(*new) for step, new in recorder.samples_.items()}
            X_new, y_new = recorder.samples_[N_STEPS]
            pupil = LogisticRegression(max_iter=500).fit(X_new.reshape(len(X_new), -1) / 255, y_new)
            scores["taught"] = pupil.score(X_test.reshape(len(X_test), -1) / 255, y_test)
            record("unlabelled", {"set": "mnist", "sampler": name, "run": run}, scores)


if __name__ == "__main__":
    main()
