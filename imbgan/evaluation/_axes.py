"""What every plot shares."""

from typing import Any

from .._optional import require

# Without this, matplotlib reads a label such as "$5 to $10" as mathematics.
AS_TEXT = {"parse_math": False, "usetex": False}


def new_axes(*grid: int, figsize: tuple[float, float]) -> Any:
    plt = require("matplotlib.pyplot", "Plotting")
    return plt.subplots(*grid, figsize=figsize, layout="constrained")[1]
