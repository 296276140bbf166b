"""The networks' shapes, their optimiser, and their export to ONNX."""

import logging
import tempfile
from collections.abc import Iterable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import onnx
import torch
from onnx import helper, numpy_helper
from onnxruntime import quantization
from torch import nn

from detector.kernels import Floats

Layer = tuple[int, int, int, int]  # channels, kernel, stride, padding
ANSWER_SIZE = 5


def convolutional(channels: int, layers: Iterable[Layer]) -> Any:
    """Convolutions with batch normalisation and ReLU, and then one that gives the answers."""
    modules = []
    for out, kernel, stride, padding in layers:
        convolution = nn.Conv2d(channels, out, kernel, stride, padding, bias=False)
        modules += [convolution, nn.BatchNorm2d(out), nn.ReLU(inplace=True)]
        channels = out
    network = nn.Sequential(*modules, nn.Conv2d(channels, ANSWER_SIZE, 1))
    return network.to(memory_format=torch.channels_last)


def orthogonalised(gradient: Any) -> Any:
    """Muon's update (Jordan et al. 2024): a Newton-Schulz iteration evens the singular values."""
    matrix = gradient.reshape(len(gradient), -1)
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (-4.775 * gram + 2.0315 * gram @ gram) @ matrix
    return matrix.view(gradient.shape)


def export(network: Any, dense_from: int | None = None) -> bytes:
    """An ONNX graph from "pixels" to "answer", with each normalisation folded into its weights.

    Layers from `dense_from` on see their whole input at once, and run faster as matrix products.
    """
    *hidden, last = network.eval()
    pairs = zip(hidden[::3], hidden[1::3], strict=True)
    layers = [*(nn.utils.fuse_conv_bn_eval(*pair) for pair in pairs), last]
    nodes: list[Any] = []
    weights: list[Any] = []
    flow = "pixels"

    def add(operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"n{len(nodes)}"
        nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name

    for number, layer in enumerate(layers):
        weight, names = layer.weight.detach().contiguous().numpy(), (f"w{number}", f"b{number}")
        if dense_from is None or number < dense_from:
            flow = add("Conv", flow, *names, strides=layer.stride, pads=layer.padding * 2)
        else:
            weight = weight.reshape(len(weight), -1)
            flow = add("Gemm", add("Flatten", flow), *names, transB=1)
        weights += map(numpy_helper.from_array, (weight, layer.bias.detach().numpy()), names)
        flow = flow if layer is last else add("Relu", flow)
    nodes[-1].name = nodes[-1].output[0] = "answer"
    shape = ["batch", layers[0].in_channels, "height", "width"]
    given = helper.make_tensor_value_info("pixels", onnx.TensorProto.FLOAT, shape)
    answer = helper.make_tensor_value_info("answer", onnx.TensorProto.FLOAT, None)
    graph = helper.make_graph(nodes, "stage", [given], [answer], weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return bytes(model.SerializeToString())


def quantised(graph: bytes, batches: Iterable[Floats], first_too: bool = True) -> bytes:
    """The graph in 8 bits, all but its last layer. Ranges are fixed here, on these batches."""
    feeds = ({"pixels": batch} for batch in batches)
    logging.disable(logging.WARNING)  # its advice is for larger networks
    with tempfile.TemporaryDirectory() as folder:
        quantization.quantize_static(
            onnx.load_from_string(graph),
            path := Path(folder, "quantised.onnx"),
            SimpleNamespace(get_next=lambda: next(feeds, None)),
            quant_format=quantization.QuantFormat.QOperator,
            activation_type=quantization.QuantType.QUInt8,
            per_channel=True,
            reduce_range=True,  # or sums saturate on processors without VNNI
            nodes_to_exclude=["answer"] if first_too else ["n0", "answer"],
            extra_options={"CalibMovingAverage": True},
        )
        logging.disable(logging.NOTSET)
        return path.read_bytes()
