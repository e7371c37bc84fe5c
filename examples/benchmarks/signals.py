"""Score each model on made-up three-channel sensor recordings, with two rare faults."""

import numpy as np

from images import MAIN, N_RUNS, score
from results import parse_arguments, record

N_POINTS = 128


def recordings(counts: list[int], seed: int) -> tuple[np.ndarray, np.ndarray]:
    """One fault is a faster hum in the second channel, and the other a brief knock in the third."""
    rng, y = np.random.default_rng(seed), np.arange(3).repeat(counts)
    time, shape = np.linspace(0, 1, N_POINTS), (len(y), 3, 1)
    cycles = rng.normal(6, 1, shape)
    cycles[y == 1, 1] += 3
    X = rng.uniform(0.5, 1.5, shape) * np.sin(2 * np.pi * (cycles * time + rng.random(shape)))
    knocks = np.exp(-(((time - rng.uniform(0.1, 0.9, (len(y), 1))) / 0.02) ** 2))
    X[:, 2] += 2 * knocks * (y == 2)[:, None]
    return (X + rng.normal(0, 0.4, X.shape)) * [[1], [20], [0.1]], y


def main() -> None:
    args = parse_arguments(__doc__, MAIN)
    for name in args.samplers:
        for run in range(N_RUNS):
            data = *recordings([1000, 25, 25], run), *recordings([500] * 3, 100 + run)
            where = {"set": "signals", "sampler": name, "run": run}
            record("images", where, score(MAIN[name], data, run))


if __name__ == "__main__":
    main()
