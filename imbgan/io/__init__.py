"""Files: saved estimators, their migrations, and image folders."""

from ._archive import read_archive, write_archive
from ._folder_writer import save_image_folder
from ._folders import load_image_folder
from ._saved import VERSION, read_saved, write_saved

__all__ = [
    "VERSION",
    "load_image_folder",
    "read_archive",
    "read_saved",
    "save_image_folder",
    "write_archive",
    "write_saved",
]
