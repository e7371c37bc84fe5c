"""Objects that a saved file can hold."""

import dataclasses
from typing import Any, ClassVar, dataclass_transform


@dataclass_transform(eq_default=False, field_specifiers=(dataclasses.field,))
class Savable:
    """Each subclass is a dataclass, whose fields are its settings.

    A file holds the class's name and every setting, so a default can be retuned without changing
    what was saved.
    """

    kinds: ClassVar[dict[str, type["Savable"]]] = {}

    def __init_subclass__(cls) -> None:
        known = Savable.kinds.get(cls.__name__, cls)
        if known.__module__ != cls.__module__ and known.__module__.startswith("imbgan."):
            raise TypeError(f"Saved files already use the name {cls.__name__}. Choose another.")
        Savable.kinds[cls.__name__] = dataclasses.dataclass(eq=False, repr=False)(cls)

    def __post_init__(self) -> None:
        pass

    def settings(self) -> dict[str, Any]:
        fields: Any = dataclasses.fields(self)  # type: ignore[arg-type]
        return {field.name: getattr(self, field.name) for field in fields if field.init}

    def own_tensors(self) -> dict[str, Any]:
        return {}
