"""Write and read torch files so that a reader never sees a damaged one, or runs code from one.

torch does not verify a file's checksums, and can be set to write none. So each file ends in a
SHA-256 digest of all that comes before, held in the zip archive's comment.
"""

import contextlib
import glob
import hashlib
import io
import os
import tempfile
import zipfile
from pathlib import Path
from typing import Any, BinaryIO

import torch

DIGEST_SIZE = 64  # hexadecimal digits


def write_archive(content: dict[str, Any], path: Path) -> None:
    handle, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.", suffix=".part")
    try:
        with open(handle, "w+b") as file:
            torch.save(content, file)
            _append_digest(file)
            file.flush()
            os.fsync(file.fileno())
        try:
            os.replace(draft, path)
        except FileNotFoundError:  # a save that overtook this one has swept its draft away
            if not path.exists():
                raise
            return
    finally:
        Path(draft).unlink(missing_ok=True)
    # A killed save leaves its draft, which holds as much of the user's data as the file does.
    for litter in path.parent.glob(f".{glob.escape(path.name)}.{'[!.]' * 8}.part"):
        with contextlib.suppress(OSError):
            litter.unlink()


def _append_digest(file: Any) -> None:
    file.seek(-2, os.SEEK_END)  # a zip archive ends in the length of its comment
    file.write(DIGEST_SIZE.to_bytes(2, "little"))
    file.seek(0)
    file.write(hashlib.file_digest(file, "sha256").hexdigest().encode())


def read_archive(path: Path) -> Any:
    raw = path.read_bytes()
    digest = hashlib.sha256(memoryview(raw)[:-DIGEST_SIZE]).hexdigest().encode()
    try:
        source = io.BytesIO(raw) if raw.endswith(digest) else _repack_unsigned(raw)
        return torch.load(source, map_location="cpu", weights_only=True)
    except MemoryError:
        raise
    except Exception as error:  # zipfile and torch raise all kinds for a damaged file
        raise ValueError(f"{path} is cut short, damaged or not a file of imbgan's.") from error


def _repack_unsigned(raw: bytes) -> BinaryIO:
    """Version 1 has no digest, so torch is given only the bytes that pass their own checksums."""
    if raw[-22:-18] != b"PK\x05\x06":
        raise zipfile.BadZipFile("the digest does not match")
    checked = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(raw)) as source, zipfile.ZipFile(checked, "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name))
    checked.seek(0)
    return checked
