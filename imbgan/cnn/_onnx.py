"""Write a fitted image model as one ONNX file."""

import json
import logging
import os
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch

from .._optional import require
from ._files import members_of
from ._graph import Graph

OPSET = 18


def export_onnx(model: Any, path: str | os.PathLike[str]) -> None:
    members = members_of(model, "to_onnx")
    onnx, _ = (require(name, "to_onnx") for name in ("onnx", "onnxscript"))
    codec = members[0].inputs_.codec
    rows = np.zeros((2, *codec.template.shape[1:]), codec.view(codec.template).dtype)
    with _quiet(), torch.no_grad():
        proto = torch.onnx.export(  # type: ignore[union-attr]
            Graph(model, members),
            (torch.from_numpy(rows),),
            input_names=["X"],
            output_names=["class_index", "probabilities"],
            dynamic_shapes=({0: torch.export.Dim("n_images")},),
            opset_version=OPSET,
            verbose=False,
        ).model_proto
    _name_labels(onnx, proto, model)
    # The exporter notes the source line of each node, with this machine's paths.
    for part in (proto.graph, *proto.graph.node, *proto.graph.value_info):
        del part.metadata_props[:]
    with tempfile.TemporaryDirectory(dir=Path(path).parent) as folder:
        onnx.save(proto, draft := Path(folder, "model.onnx"))
        draft.replace(path)


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter reports on its own insides, such as that torchvision is absent."""
    level = (logger := logging.getLogger("torch.onnx")).level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)


def _name_labels(onnx: Any, proto: Any, model: Any) -> None:
    """torch has no strings, so the look-up of each index's label is added afterwards."""
    graph, codec = proto.graph, getattr(model, "_labels", None) or model.targets_.codec
    is_multilabel = len(graph.output[0].type.tensor_type.shape.dim) > 1
    labels = np.arange(2) if is_multilabel else codec.predictions(np.arange(len(codec.classes)))
    labels = labels if labels.dtype.kind in "biuf" else labels.astype(str).astype(object)
    graph.initializer.append(table := onnx.numpy_helper.from_array(labels, "class_labels"))
    graph.node.append(onnx.helper.make_node("Gather", ["class_labels", "class_index"], ["label"]))
    shape = ["n_images", *(codec.classes.shape if is_multilabel else labels.shape[1:])]
    graph.output[0].CopyFrom(onnx.helper.make_tensor_value_info("label", table.data_type, shape))
    onnx.helper.set_model_props(proto, {"classes": json.dumps(codec.classes.tolist(), default=str)})
