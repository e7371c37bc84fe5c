"""The saved estimator. docs/saving.md describes its format; a change needs a new version."""

import importlib
from pathlib import Path
from typing import Any

from ._archive import read_archive, write_archive
from ._plain import from_plain, to_plain
from ._version_1 import read_version_1
from ._version_2 import read_version_2

FORMAT = "imbgan sampler"
VERSION = 3
SECTIONS = ("sampler", "parameters", "attributes", "model")


def write_saved(content: dict[str, Any], path: Path) -> None:
    plain = {name: to_plain(content[name]) for name in SECTIONS}
    from_plain(list(plain.values()))  # never write a file that would not load
    write_archive({"format": FORMAT, "version": VERSION, **plain}, path)


def read_format(path: Path, name: str, version: int) -> dict[str, Any]:
    content = read_archive(path)
    if not isinstance(content, dict) or content.get("format") != name:
        raise ValueError(f"{path} is a torch file, but not a saved {name}.")
    if content["version"] > version:
        raise ValueError(
            f"{path} has format version {content['version']}, from a newer imbgan; this one reads "
            f"up to version {version}. Upgrade imbgan."
        )
    return content


def read_saved(path: Path) -> dict[str, Any]:
    importlib.import_module("imbgan.methods")  # defines the samplers and parts that files name
    content = read_format(path, FORMAT, VERSION)
    if content["version"] == 1:
        return read_version_1(content)
    sections = {name: content[name] for name in SECTIONS}
    if content["version"] == 2:
        sections = read_version_2(sections)
    else:
        sections = {name: from_plain(plain) for name, plain in sections.items()}
    _forget_frozen_critic(sections["parameters"])
    return sections


def _forget_frozen_critic(parameters: dict[str, Any]) -> None:
    """``ResNetBackbone`` once took a ``pretrained`` network, which only training used."""
    if "sampler" in parameters:  # as in MultilabelSampler
        _forget_frozen_critic(parameters["sampler"]["parameters"])
    elif parameters["backbone"] != "auto":
        parameters["backbone"]["parameters"].pop("pretrained", None)
