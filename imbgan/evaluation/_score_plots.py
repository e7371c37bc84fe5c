"""Draw loss curves and comparisons. Needs matplotlib."""

from typing import Any

import numpy as np

from ._axes import AS_TEXT, new_axes
from ._comparison import Comparison


def plot_losses(sampler: Any, *, ax: Any = None) -> Any:
    """Draw each network's loss over the steps.

    Parameters
    ----------
    sampler : GAN sampler or list
        A trained sampler, or its ``history_``.
    ax : matplotlib Axes, default=None
        Where to draw; by default, a new figure.

    Returns
    -------
    matplotlib Axes
    """
    history = sampler if isinstance(sampler, list) else getattr(sampler, "history_", None)
    if not history:
        raise ValueError("The sampler has no training history. Call fit first.")
    ax = ax or new_axes(figsize=(6, 3.5))
    networks = dict.fromkeys(
        key for entry in history for key in entry if key not in ("step", "stage")
    )
    for network in networks:
        points = [(entry["step"], entry[network]) for entry in history if network in entry]
        ax.plot(*zip(*points, strict=True), marker=".", label=network)
    ax.set(xlabel="step", ylabel="loss")
    ax.legend()
    return ax


def plot_comparison(comparison: Comparison, *, metric: str | None = None, ax: Any = None) -> Any:
    """Draw each sampler's mean score and standard deviation, over a dot for each fold.

    Parameters
    ----------
    comparison : Comparison
        From :func:`compare_samplers`.
    metric : str, default=None
        Any column of the comparison; by default, the one that its verdict goes by.
    ax : matplotlib Axes, default=None
        Where to draw; by default, a new figure.

    Returns
    -------
    matplotlib Axes
    """
    metric, known = metric or comparison.metric, list(next(iter(comparison.folds.values())))
    if metric not in known:
        raise ValueError(f"metric must be one of {known}. Got {metric!r}.")
    scores = np.array([folds[metric] for folds in comparison.folds.values()])
    lines = np.arange(len(scores))
    ax = ax or new_axes(figsize=(6, 0.45 * len(scores) + 1))
    ax.scatter(scores, lines.repeat(scores.shape[1]) + 0.2, s=12, color="0.6")
    ax.errorbar(scores.mean(axis=1), lines, xerr=scores.std(axis=1), fmt="o", capsize=3)
    ax.set_yticks(lines, [str(name) for name in comparison], **AS_TEXT)
    ax.set(xlabel=metric, ylim=(len(scores) - 0.5, -0.5))
    return ax


def plot_operating_point(model: Any, *, ax: Any = None) -> Any:
    """Draw what each threshold would catch and cost, with the model's own and its 95% intervals.

    Parameters
    ----------
    model : ResampledClassifier
        Fitted with an :class:`OperatingPoint`. Recall is drawn against the rate that this aims at,
        or against false alarms for an aim of recall.
    ax : matplotlib Axes, default=None
        Where to draw; by default, a new figure.

    Returns
    -------
    matplotlib Axes
    """
    if (reached := getattr(model, "operating_point_", None)) is None:
        raise ValueError("The model has no operating point. Fit it with an OperatingPoint.")
    (name, aim), rates = reached.aim.aim, model._curve.seen()
    across = "false_alarms" if name == "recall" else name
    (x, left, right), (y, bottom, top) = getattr(reached, across), reached.recall
    ax = ax or new_axes(figsize=(6, 4))
    ax.plot(rates[across][1:], rates["recall"][1:], label="each threshold")
    (ax.axhline if name == "recall" else ax.axvline)(aim, color="0.5", linestyle=":", label="aim")
    reaches = {"xerr": [[x - left], [right - x]], "yerr": [[y - bottom], [top - y]]}
    ax.errorbar(x, y, **reaches, fmt="o", capsize=3, label="the model")
    widest = 1 if across == "precision" else min(1, max(4 * right, 0.01))
    ax.set(
        xlabel=across.replace("_", " "),
        ylabel="recall",
        xlim=(-widest / 50, widest * 1.02),
        ylim=(0, 1.02),
    )
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    ax.legend(title="On held-out rows")
    return ax
