"""The warnings that a user may want to filter."""


class SmallClassWarning(UserWarning):
    """A class has too few rows for its variation to be learned."""


class GeneratorWarning(UserWarning):
    """The generator has collapsed, or does not resemble the data, for some class."""
