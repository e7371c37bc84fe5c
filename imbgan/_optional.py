"""Packages that only some features need."""

import importlib
import sys
from typing import Any

INSTALLED_BY = {
    "PIL": "imbgan[images]",
    "imagecodecs": "imbgan[images]",
    "tifffile": "imbgan[images]",
    "transformers": "imbgan[pretrained]",
    "onnx": "imbgan[onnx]",
    "onnxscript": "imbgan[onnx]",
    "matplotlib": "imbgan[plot]",
}


def require(module: str, purpose: str) -> Any:
    package = module.partition(".")[0]
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        name = "pillow" if package == "PIL" else package
        extra = f", which comes with {INSTALLED_BY[package]}" if package in INSTALLED_BY else ""
        raise ModuleNotFoundError(
            f"{purpose} needs {name}{extra}. Run: pip install {name}", name=package
        ) from error


def is_instance(value: Any, module: str, *names: str) -> bool:
    """Test for a package's classes without importing it: if it is not loaded, there are none."""
    return isinstance(value, tuple(getattr(sys.modules.get(module), name, ()) for name in names))
