"""Read the masks and boxes with which users mark the defects in their images."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ._containers import is_tensor
from ._frames import is_frame

BOX = "(left, top, right, bottom) in pixels"


def read_marks(n_images: int, **given: Any) -> dict[str, list[Any]]:
    """Return, for each kind that is given, one entry for each image."""
    marks = {}
    for name, value in given.items():
        if value is None:
            continue
        if isinstance(value, Mapping | str) or not hasattr(value, "__len__"):
            raise TypeError(f"{name} must be a list or array with one entry for each image.")
        if len(value) != n_images:
            raise ValueError(
                f"{name} has {len(value)} entries, but X has {n_images} images. Give one for each "
                "image, with None where there is none."
            )
        if is_frame(value) and name == "boxes":
            value = value.to_numpy()
        marks[name] = list(value.detach().cpu().numpy() if is_tensor(value) else value)
    return marks


def take_marks(marks: dict[str, list[Any]], rows: np.ndarray) -> dict[str, list[Any]]:
    """A row of -1 has no marks."""
    return {name: [own[row] if row >= 0 else None for row in rows] for name, own in marks.items()}


def taken_by(method: Callable[..., Any], options: dict[str, Any]) -> dict[str, Any]:
    """A search may try a sampler that takes masks beside some that do not."""
    return {k: v for k, v in options.items() if k in inspect.signature(method).parameters}


def read_region(marks: dict[str, list[Any]], row: int, size: tuple[int, ...]) -> np.ndarray:
    """Return an image's mask or else its boxes, as bools. It is empty if it has neither."""
    for name, read in (("masks", _read_mask), ("boxes", _read_boxes)):
        if name not in marks or _is_absent(entry := marks[name][row]):
            continue
        if (region := read(np.asarray(entry), f"{name}[{row}]", size)).any():
            return region
    return np.zeros(size, dtype=bool)


def _is_absent(entry: Any) -> bool:
    values = np.asarray(entry)
    return not values.size or (values.ndim < 2 and all(v is None or v != v for v in values.flat))


def _read_mask(mask: np.ndarray, name: str, size: tuple[int, ...]) -> np.ndarray:
    if mask.shape != size:
        if mask.ndim == 3 and size in (mask.shape[:2], mask.shape[1:]):
            mask = mask if mask.shape[:2] == size else np.moveaxis(mask, 0, 2)
            mask = mask[..., :3].max(axis=2)  # a fourth channel is opacity
        elif mask.shape == (size[0] * size[1],):
            mask = mask.reshape(size)
        else:
            raise ValueError(f"{name} has shape {mask.shape}, but the images have size {size}.")
    if mask.dtype.kind not in "biuf" or not np.isfinite(mask).all() or mask.min() < 0:
        raise ValueError(f"{name} must be 0 outside the defect, and above 0 inside it.")
    return is_marked(mask)


def is_marked(mask: np.ndarray) -> np.ndarray:
    """Small whole numbers count the defects. Beside large ones, they are the traces of JPEG."""
    is_numbered = mask.max() < 128 and not (mask % 1).any()
    return mask > (0 if is_numbered else mask.max() / 8)


def _read_boxes(boxes: np.ndarray, name: str, size: tuple[int, ...]) -> np.ndarray:
    if boxes.shape[-1:] != (4,) or boxes.ndim > 2:
        raise ValueError(f"{name} must be {BOX}, or a list of those. Got shape {boxes.shape}.")
    region, boxes = np.zeros(size, dtype=bool), np.atleast_2d(boxes).astype(float)
    for box in boxes[np.nan_to_num(boxes).any(axis=1)]:  # rows of 0 or NaN are padding
        (left, top), (right, bottom) = np.floor(box[:2]), np.ceil(box[2:])
        is_inside = min(right, bottom) > 0 and left < size[1] and top < size[0]
        is_near = right < 1.25 * size[1] and bottom < 1.25 * size[0]
        are_shares = box.max() <= 1 and (box % 1).any()
        if not (is_inside and is_near and (box[:2] < box[2:]).all()) or are_shares:
            raise ValueError(
                f"{name} must be {BOX}, within an image {size[1]} wide and {size[0]} high. "
                f"Got {box.tolist()}."
            )
        region[max(0, int(top)) : int(bottom), max(0, int(left)) : int(right)] = True
    return region
