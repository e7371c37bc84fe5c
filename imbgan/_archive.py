"""Write and read torch files so that a reader never sees half of one, or runs code from one."""

import os
import pickle
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import torch


def write_archive(content: dict[str, Any], path: Path) -> None:
    handle, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.", suffix=".part")
    try:
        with open(handle, "wb") as file:
            torch.save(content, file)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)


def read_archive(path: Path) -> Any:
    with open(path, "rb") as file:
        try:
            # torch itself does not verify the checksums.
            if damaged := zipfile.ZipFile(file).testzip():
                raise zipfile.BadZipFile(f"bad checksum in {damaged}")
            file.seek(0)
            return torch.load(file, map_location="cpu", weights_only=True)
        except (zipfile.BadZipFile, pickle.UnpicklingError, RuntimeError, EOFError) as error:
            raise ValueError(f"{path} is cut short, damaged or not a file of imbgan's.") from error
