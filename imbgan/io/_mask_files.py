"""Tell masks from the photographs that they belong to, by their names or by their pixels."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

# A class may well be called "mask" or "label", but hardly any of the first line's.
MASK_FOLDERS = {"masks", "gt", "gts", "groundtruth", "annotations", "segmentations", "trimaps"}
MASK_WORDS = MASK_FOLDERS | {
    *("mask", "seg", "segs", "segmentation", "label", "labels", "ground", "truth"),
    *("ann", "anno", "annotation", "matte", "trimap"),
}
ROLES = MASK_WORDS | {"image", "images", "img", "imgs", "photo", "photos"}
MAX_MASK_LEVELS, N_PROBES = 8, 128


def refuse_named_masks(by_class: dict[Path, list[Path]]) -> None:
    """A mask has its photograph's name, with another suffix or with a word such as "mask"."""
    for folder, files in by_class.items():
        paired = defaultdict(list)
        for file in files:
            paired[name_key(file.relative_to(folder))].append(file)
        twins = [group for group in paired.values() if len(group) > 1]
        are_most = 2 * sum(map(len, twins)) > len(files)
        for group in twins:
            marks = {
                frozenset(MASK_WORDS & {*words_of(file.relative_to(folder))}) for file in group
            }
            if are_most or len(marks) > 1:
                _refuse(*group[:2])
        if "".join(words_of(Path(folder.name))) in MASK_FOLDERS:
            others = [file for own, each in by_class.items() if own != folder for file in each]
            photographs = {name_key(Path(file.name)): file for file in others}
            for file in files:
                if photograph := photographs.get(name_key(Path(file.name))):
                    _refuse(photograph, file)


def looks_like_mask(pixels: np.ndarray) -> bool | None:
    """A mask has a few levels, or nearly so after JPEG. A blank image may be anything."""
    down, across = (max(1, side // N_PROBES) for side in pixels.shape[:2])
    probes = pixels[::down, ::across]
    if (low := probes.min()) == (high := probes.max()):
        return None
    is_at_an_end = np.minimum(probes - low, high - probes) <= (int(high) - int(low)) // 16
    return bool(is_at_an_end.mean() > 0.99 or len(np.unique(probes)) <= MAX_MASK_LEVELS)


def refuse_drawn_masks(
    files: Sequence[Path], sizes: Sequence[tuple[int, ...]], are_masks: Sequence[bool | None]
) -> None:
    """Whatever their folder or ending, most masks share a size and a name with a photograph."""
    photographs, masks = {}, defaultdict(list)
    for file, size, is_mask in zip(files, sizes, are_masks, strict=True):
        words = name_key(Path(file.name))
        if is_mask is False:
            photographs[size, *words] = file
        elif is_mask:
            names = [words, words[:-1], words[1:], words[:-2]]
            masks[file.parent].append((file, [(size, *name) for name in names if name]))
    folder_sizes = Counter(file.parent for file in files)
    for folder, own in masks.items():
        pairs = [(photographs[k], file) for file, keys in own for k in keys if k in photographs]
        is_beside = any(photograph.parent == folder for photograph, _ in pairs)
        if pairs and 2 * len(pairs) > (len(own) if is_beside else folder_sizes[folder]):
            _refuse(*pairs[0])


def words_of(file: Path) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", str(file.with_suffix("")).lower())


def name_key(file: Path) -> tuple[str, ...]:
    return tuple(word for word in words_of(file) if word not in ROLES)


def _refuse(first: Path, second: Path) -> None:
    raise ValueError(
        f"{first} and {second} look like one picture and its mask or copy. "
        "Choose the files to read with pattern=, such as '*.jpg'; '*' reads them all. "
        "return_masks=True reads them as masks."
    )
