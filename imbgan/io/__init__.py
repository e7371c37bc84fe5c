"""Files: saved estimators, their migrations, and image folders."""

from ._archive import read_archive, write_archive
from ._folder_writer import save_image_folder
from ._folders import load_image_folder
from ._photographs import are_photographs, load_images, size_photographs
from ._pickles import upgrade_pickle
from ._plain import from_plain, to_plain
from ._resizing import RESIZES
from ._saved import VERSION, read_format, read_saved, write_saved

__all__ = ["load_image_folder", "load_images", "save_image_folder", "upgrade_pickle"]
