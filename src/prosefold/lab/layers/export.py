"""A torch network as an ONNX file."""

import io
import warnings
from collections.abc import Mapping

import numpy as np
import onnx
import torch
from torch import Tensor, nn


def exported(network: nn.Module, inputs: Mapping[str, Tensor], half: bool) -> bytes:
    """`inputs` are an example, in the order of `forward`; all their sizes may vary in use.

    With `half`, the file holds its weights as float16. It computes in float32 either way.
    """
    sizes = {name: {n: f"{name}_{n}" for n in range(x.dim())} for name, x in inputs.items()}
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # the newer exporter fixes an LSTM's length
        torch.onnx.export(
            network, tuple(inputs.values()), file, input_names=list(inputs),  # type: ignore[arg-type]
            dynamic_axes=sizes, opset_version=17, dynamo=False,
        )  # fmt: skip
    model = onnx.load_from_string(file.getvalue())
    for weight in model.graph.initializer if half else ():
        if weight.data_type == onnx.TensorProto.FLOAT:
            name, values = weight.name, onnx.numpy_helper.to_array(weight)
            weight.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            widen = onnx.helper.make_node("Cast", [weight.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, widen)
    return model.SerializeToString()
