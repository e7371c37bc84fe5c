"""Find each class's image files, and refuse layouts that would give wrong labels."""

import re
from pathlib import Path, PurePath

from .._warnings import warn
from ._mask_files import refuse_named_masks

# Pillow cannot read the second line's on its own. They are listed to be reported, not passed over.
SUFFIXES = re.compile(
    r"\.(a?png|avif|bmp|gif|j2[ck]|jfif|jp[2efx]|jpe?g|mpo|p[bgnp]m|pcx|qoi|tga|tiff?|webp"
    r"|czi|dcm|exr|fits|hdr|hei[cf]|jxl|nd2|nii|svs)",
    re.IGNORECASE,
)
STRAY = ("__MACOSX", "__pycache__", "@eaDir")
# Any other file may be an image of a kind that is not listed above, so it is named when left out.
NOTES = re.compile(
    r"(?i).*\.(txt|md|rst|csv|tsv|json|jsonl|xml|ya?ml|toml|ini|cfg|log|db|html?|xlsx?|py|ipynb|xmp)"
    r"|readme|licen[cs]e|icon\r"
)
SPLIT = re.compile(
    r"(?:^|[^a-z])(train(?:ing)?|test(?:ing)?|val(?:id(?:ation)?)?|dev|eval|holdout|pred"
    r"|(?:fold|split)[^a-z]?\d+)(?:set|data|images)?(?:$|[^a-z])"
)


def find_images(root: Path, pattern: str | None) -> list[tuple[Path, str]]:
    """Return each file with its label, in the order of their paths."""
    entries, visited = _visible(root), {root.resolve(): root}
    found = {folder: _files_under(folder, visited) for folder in entries if folder.is_dir()}
    if not found:
        raise ValueError(f"{root} has no class folders. Put each class's images in a sub-folder.")
    _refuse_splits(
        root, {folder: list(filter(_is_image, files)) for folder, files in found.items()}
    )
    if pattern is not None:
        found = {
            folder: [file for file in files if matches(file.relative_to(root), pattern)]
            for folder, files in found.items()
        }
    by_class = {folder: list(filter(_is_image, files)) for folder, files in found.items()}
    if pattern is None:
        refuse_named_masks(by_class)
    _warn_of_unread([file for files in found.values() for file in files])
    if empty := [folder for folder, files in by_class.items() if not files]:
        matching = "" if pattern is None else f" that match {pattern!r}"
        raise ValueError(f"The class folder {empty[0]} holds no images{matching}.")
    if loose := [entry for entry in entries if entry not in by_class and _is_image(entry)]:
        warn(f"{len(loose)} image(s) in no class folder were left out, such as {loose[0]}.")
    return [(file, folder.name) for folder, files in by_class.items() for file in files]


def images_under(folder: Path) -> list[Path]:
    files = _files_under(folder, {})
    _warn_of_unread(files)
    return list(filter(_is_image, files))


def _warn_of_unread(files: list[Path]) -> None:
    if unread := [file for file in files if not _is_image(file)]:
        warn(
            f"{len(unread)} file(s) of a kind that cannot be read were left out, such as "
            f"{unread[0]}. If they are images, convert them to PNG or TIFF."
        )


def _visible(folder: Path) -> list[Path]:
    entries = sorted(p for p in folder.iterdir() if not p.name.startswith("."))
    if broken := [entry for entry in entries if not entry.exists()]:
        raise ValueError(f"The link {broken[0]} leads nowhere.")
    return [entry for entry in entries if entry.name not in STRAY]


def _is_image(file: Path) -> bool:
    return bool(SUFFIXES.fullmatch(file.suffix))


def _files_under(folder: Path, visited: dict[Path, Path]) -> list[Path]:
    if (target := folder.resolve()) in visited:
        raise ValueError(
            f"A link makes {folder} and {visited[target]} the same folder, so its images would be "
            "loaded twice."
        )
    visited[target] = folder
    found = []
    for entry in _visible(folder):
        if entry.is_dir():
            found += _files_under(entry, visited)
        elif not NOTES.fullmatch(entry.name):
            found.append(entry)
    return found


def matches(file: Path, pattern: str) -> bool:
    return PurePath(str(file).lower()).match(pattern.lower())


def _refuse_splits(root: Path, by_class: dict[Path, list[Path]]) -> None:
    inner = {
        folder: {file.relative_to(folder).parts[0] for file in files if file.parent != folder}
        for folder, files in by_class.items()
    }
    named = {folder: word for folder in by_class if (word := _split_word(folder.name))}
    # "train" is also a class of vehicles, so one such name among many is not enough.
    are_most = 2 * len(named) >= len(by_class)
    if are_most and (len(set(named.values())) > 1 or any(inner[folder] for folder in named)):
        names = ", ".join(folder.name for folder in named)
        raise ValueError(
            f"{root} holds data splits, not classes: {names}. Pass one of those folders instead."
        )
    first, *others = inner.values()
    if len(first) > 1 and all(other == first for other in others):
        warn(
            f"The labels are {', '.join(folder.name for folder in list(by_class)[:3])}, each of "
            f"which has the sub-folders {', '.join(sorted(first)[:3])}. If those are the classes, "
            "pass the folder that holds them."
        )


def _split_word(name: str) -> str | None:
    match = SPLIT.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower())
    return match[1] if match else None
