"""Files: saved estimators, their migrations, and image folders."""

from ._archive import read_archive, write_archive
from ._folder_writer import save_image_folder
from ._folders import load_image_folder
from ._pickles import upgrade_pickle
from ._saved import VERSION, read_saved, write_saved

__all__ = ["load_image_folder", "save_image_folder", "upgrade_pickle"]
