"""Networks that turn a real row and noise into a variant of that row.

They see no label, so what the common classes teach them carries over to the rare ones.
"""

from ._base import Variator
from ._images import BoundedImageRedrawer, ImageRedrawer, ImageVariator
from ._tables import BoundedTableVariator, TableVariator

__all__ = [
    "BoundedImageRedrawer",
    "BoundedTableVariator",
    "ImageRedrawer",
    "ImageVariator",
    "TableVariator",
    "Variator",
]
