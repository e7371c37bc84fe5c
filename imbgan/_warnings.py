"""The warnings that a user may want to filter."""

import sys
import warnings

__all__ = ["GeneratorWarning", "SmallClassWarning"]


class SmallClassWarning(UserWarning):
    """A class has too few rows for its variation to be learned."""


class GeneratorWarning(UserWarning):
    """The generator has collapsed, or does not resemble the data, for some class."""


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Point at the caller's own line, however deep in a fit this is."""
    level, frame = 2, sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("imbgan."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)
