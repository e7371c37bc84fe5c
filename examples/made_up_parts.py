"""Write photographs of made-up parts, with masks, for trying the inspection guide.

python examples/made_up_parts.py parts
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter

SIDE, N_VIEWS = 64, 2
N_PARTS = {"good": 240, "pit": 8, "scratch": 8}


def draw_defect(kind: str, rng: np.random.Generator) -> np.ndarray:
    picture, start = Image.new("L", (SIDE, SIDE)), rng.uniform(14, SIDE - 14, 2)
    if kind == "pit":
        ImageDraw.Draw(picture).ellipse([*start, *start + rng.uniform(2, 5, 2)], fill=255)
    elif kind == "scratch":
        angles = rng.uniform(0, 2 * np.pi) + rng.normal(0, 0.3, 4).cumsum()
        path = start + 4 * np.c_[np.cos(angles), np.sin(angles)].cumsum(axis=0)
        ImageDraw.Draw(picture).line([*start, *path.flat], fill=255)
    return np.asarray(picture) > 0


def photograph(kind: str, rng: np.random.Generator) -> tuple[list[np.ndarray], np.ndarray]:
    """Return several views of one piece of brushed metal, each in its own light, and its mask."""
    noise, mask = rng.normal(size=(2, SIDE, SIDE)), draw_defect(kind, rng)
    surface = 1 + 0.3 * gaussian_filter(noise[0], (0.5, 6)) + 0.8 * gaussian_filter(noise[1], 4)
    surface *= 1 + gaussian_filter(1.0 * mask, 0.6) * rng.uniform(0.3, 0.6) * (-1) ** (
        kind == "pit"
    )
    lights = rng.uniform(90, 170, (N_VIEWS, 1, 1)) + np.linspace(-1, 1, SIDE) * rng.normal(0, 15)
    views = surface * lights + rng.normal(0, 3, (N_VIEWS, SIDE, SIDE))
    return list(views.clip(0, 255).astype(np.uint8)), mask


def main(folder: Path | None = None) -> None:
    root, rng = folder or Path(sys.argv[1]), np.random.default_rng(0)
    kinds = [kind for kind, n_parts in N_PARTS.items() for _ in range(n_parts)]
    for part, kind in enumerate(kinds):
        (root / kind).mkdir(parents=True, exist_ok=True)
        views, mask = photograph(kind, rng)
        for number, view in enumerate(views):
            Image.fromarray(view).save(root / kind / f"part{part}_{number}.png")
            if mask.any():
                Image.fromarray(mask).save(root / kind / f"part{part}_{number}_mask.png")


if __name__ == "__main__":
    main()
