"""Find each photograph's mask, beside it or in a parallel tree, and read it."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from .._warnings import warn
from ..data import is_marked
from ._folder_layout import find_images, images_under, matches
from ._image_files import read_image
from ._mask_files import MASK_FOLDERS, MASK_WORDS, looks_like_mask, name_key, words_of
from ._pixels import DEEP_WHITE
from ._resizing import fit_to_size

BLACK = 0.0


def find_pairs(
    root: Path, pattern: str | None, tree: Path | None
) -> tuple[list[tuple[Path, str]], dict[Path, Path]]:
    """Return the photographs with their labels, and the mask of each that has one."""
    files, groups = find_images(root, "*"), defaultdict(list)
    trees = [tree] if tree else list(filter(_is_mask_folder, root.iterdir()))
    inner = {own.name for own in trees if own.resolve().parent == root.resolve()}
    files = [(file, label) for file, label in files if label not in inner]
    for file, label in files:
        groups[label, name_key(file.relative_to(root / label))].append(file)
    masks: dict[Path, Path] = {}
    unpaired = []
    for (label, _), group in groups.items():
        if len(group) > 1 and not trees:
            masks.update([_tell_apart(group, root / label)])
        elif _is_named_mask(group[0], root / label) and _looks_like_mask(group[0]):
            unpaired.append(group[0])
    others = {*masks.values(), *unpaired}
    files = [(file, label) for file, label in files if file not in others]
    for own in trees or ([] if masks else _trees_beside(root)):
        found, left = _pair_with_tree(root, [file for file, _ in files], own, is_named=bool(trees))
        masks, unpaired = masks | found, unpaired + left
    if not masks:
        raise ValueError(
            f"No photograph in {root} has a mask of its name, beside it or in a folder such as "
            "ground_truth. Name the folder that holds them as mask_folder."
        )
    if unpaired:
        message = (
            f"{len(unpaired)} mask(s) with no photograph were left out, such as {unpaired[0]}."
        )
        warn(message)
    kept = [pair for pair in files if matches(pair[0].relative_to(root), pattern or "*")]
    if not kept:
        raise ValueError(f"{root} holds no photographs that match {pattern!r}.")
    return kept, masks


def read_mask(
    file: Path | None, size: tuple[int, ...], shape: tuple[int, int] | None, resize: str
) -> np.ndarray:
    """``size`` is its photograph's, and ``shape`` the one that both are brought to."""
    if file is None:
        return np.zeros(shape or size, dtype=bool)
    mask = is_marked(read_image(file, BLACK).max(axis=2))
    if mask.shape != size:
        raise ValueError(f"The mask {file} has size {mask.shape}, but its photograph has {size}.")
    if shape is None:
        return mask
    # A hairline crack must outlast the averaging.
    shares = fit_to_size(mask[..., None] * np.uint16(DEEP_WHITE), shape, resize, border=0)[..., 0]
    return shares > shares.max() // 4


def _tell_apart(group: list[Path], folder: Path) -> tuple[Path, Path]:
    """Return the photograph and the mask."""
    named = [_is_named_mask(file, folder) for file in group]
    ranks = named if sum(named) == 1 else [_looks_like_mask(file) is not False for file in group]
    if sorted(ranks) != [False, True]:
        raise ValueError(
            f"Cannot tell the photograph from its mask among {', '.join(map(str, group))}. "
            "End the mask's name in _mask, or move it to a mask_folder."
        )
    return group[ranks.index(False)], group[ranks.index(True)]


def _trees_beside(root: Path) -> list[Path]:
    return [own for own in sorted(root.resolve().parent.iterdir()) if _is_mask_folder(own)]


def _pair_with_tree(
    root: Path, photographs: list[Path], tree: Path, is_named: bool
) -> tuple[dict[Path, Path], list[Path]]:
    """The tree repeats the class folders, or has one mask of each name. Also return those left."""
    if not tree.is_dir():
        raise ValueError(f"The mask_folder {tree} is not a folder.")
    if (
        is_own := (tree / root.resolve().name).is_dir()
        and not (root / root.resolve().name).is_dir()
    ):
        tree = tree / root.resolve().name
    found: dict[Path, Path] = {}
    by_key, left = defaultdict(list), []
    for file in photographs:
        by_key[_key(file.relative_to(root))].append(file)
        by_key[_key(Path(file.name))].append(file)
    for mask in images_under(tree):
        if not (own := by_key[_key(mask.relative_to(tree))]):
            left.append(mask)
            continue
        siblings = () if is_named or is_own else root.resolve().parent.iterdir()
        twins = [split / own[0].relative_to(root) for split in siblings if split != tree]
        twins = [file for file in twins if file.exists()]
        if len(rivals := own if len(own) > 1 else twins) > 1:
            raise ValueError(
                f"The mask {mask} may belong to {rivals[0]} or to {rivals[1]}. Give a mask_folder "
                "that repeats these photographs' own class folders."
            )
        if found.setdefault(own[0], mask) != mask:
            raise ValueError(f"{own[0]} has two masks, {found[own[0]]} and {mask}. Merge them.")
    return found, left


def _key(file: Path) -> tuple[str, ...]:
    """A class folder counts letter for letter, since its name may be a word such as "label"."""
    first, *rest = file.parts
    return (f"{first}/", *name_key(Path(*rest))) if rest else name_key(file)


def _is_mask_folder(folder: Path) -> bool:
    return folder.is_dir() and "".join(words_of(Path(f"{folder.name}.x"))) in MASK_FOLDERS


def _is_named_mask(file: Path, folder: Path) -> bool:
    return bool(MASK_WORDS & {*words_of(file.relative_to(folder))})


def _looks_like_mask(file: Path) -> bool | None:
    return looks_like_mask(read_image(file, BLACK))
