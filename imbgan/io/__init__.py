"""Files: checked archives and image folders."""

from ._archive import read_archive, write_archive
from ._folders import load_image_folder

__all__ = ["load_image_folder", "read_archive", "write_archive"]
