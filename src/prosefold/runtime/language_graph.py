"""A Llama, Qwen 2 or Qwen 3 model's safetensors, to an ONNX graph with quantised weights."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import ml_dtypes  # noqa: F401  (lets NumPy read bfloat16)
import numpy as np
import onnx
from onnx import TensorProto, helper
from safetensors import safe_open

from prosefold.runtime.architecture import Architecture
from prosefold.runtime.download import weight_files
from prosefold.support.arrays import Array

_BLOCKS = {4: 32, 8: 64}  # weights that share a scale. At 8 bits, 32 is much slower
_ROWS = 2048  # quantised at a time, which bounds the memory
_PAGE = 4096  # a tensor that starts on one is mapped, not copied
_CONTRIB = {"MatMulNBits", "GroupQueryAttention"}


def convert(
    source: Path, model: Architecture, path: Path, bits: int, advance: Callable[[int, int], None]
) -> None:
    """Writes the graph to `path` and its weights beside it. 32 `bits` are float32, as a reference.

    Inputs: `tokens` [batch, steps]; `last` [batch], the position of each row's last token;
    `longest`, the greatest length; and each layer's `past` keys and values
    [batch, shared heads, room, head width]. Outputs: the last `logits` [batch, 1, vocabulary],
    and each `present`, which is meant to share the memory of its past.
    """
    with path.with_suffix(".weights").open("wb") as file:
        graph = _Builder(source, model, file, bits, advance)
        graph.network()

    def floats(name: str, *shape: int | str) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)

    caches, shape = range(2 * model.layers), ("batch", model.shared_heads, "room", model.head_width)
    inputs = [
        helper.make_tensor_value_info("tokens", TensorProto.INT64, ["batch", "steps"]),
        helper.make_tensor_value_info("last", TensorProto.INT32, ["batch"]),
        helper.make_tensor_value_info("longest", TensorProto.INT32, []),
        *(floats(f"past{number}", *shape) for number in caches),
    ]
    outputs = [floats("logits", "batch", 1, "vocabulary")]
    outputs += [floats(f"present{number}", *shape) for number in caches]
    whole = helper.make_graph(graph.nodes, "language", inputs, outputs, graph.constants)
    versions = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    proto = helper.make_model(whole, opset_imports=versions, ir_version=10)
    path.write_bytes(proto.SerializeToString())


def quantised(weights: Array, bits: int) -> tuple[Array, Array]:
    """[out, in] to bytes [out, blocks, bytes a block] and scales [out, blocks].

    A block's weight of greatest size becomes the lowest level, which has no opposite.
    """
    size = _BLOCKS[bits]
    padded = np.pad(weights.astype(np.float32), ((0, 0), (0, -weights.shape[1] % size)))
    blocks, middle = padded.reshape(len(weights), -1, size), 2 ** (bits - 1)
    scales = np.take_along_axis(blocks, np.abs(blocks).argmax(2)[..., None], 2) / -middle
    blocks /= np.where(scales == 0, 1, scales)
    levels = (np.rint(blocks) + middle).clip(0, 2 * middle - 1).astype(np.uint8)
    return levels if bits == 8 else levels[..., ::2] | levels[..., 1::2] << 4, scales[..., 0]


def rotary_angles(model: Architecture) -> Array:
    """[position, head width / 2]."""
    rope, width = model.rope, model.head_width
    speeds = rope["rope_theta"] ** -(np.arange(0, width, 2) / width)
    if rope["rope_type"] == "linear":
        speeds /= rope["factor"]
    elif rope["rope_type"] == "llama3":  # slow waves are slowed further, and fast ones left alone
        turns = rope["original_max_position_embeddings"] * speeds / (2 * math.pi)
        kept = np.interp(turns, [rope["low_freq_factor"], rope["high_freq_factor"]], [0, 1])
        speeds *= kept + (1 - kept) / rope["factor"]
    return np.outer(np.arange(model.window), speeds)


class _Builder:
    """Each method adds nodes, and gives the name of their result."""

    def __init__(
        self,
        source: Path,
        model: Architecture,
        file: BinaryIO,
        bits: int,
        advance: Callable[[int, int], None],
    ) -> None:
        self.model, self.file, self.bits, self.advance = model, file, bits, advance
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self.places: dict[str, Path] = {}
        self.seen: set[str] = set()
        for path in weight_files(source):
            with safe_open(path, "np") as tensors:
                self.places |= dict.fromkeys(tensors.keys(), path)

    def network(self) -> None:
        angles = rotary_angles(self.model)
        waves = [self.constant(wave(angles).astype(np.float32)) for wave in (np.cos, np.sin)]
        table = self.constant(self.read("model.embed_tokens.weight"))
        x = self.node("Cast", self.node("Gather", table, "tokens"), to=TensorProto.FLOAT)
        for number in range(self.model.layers):
            layer = f"model.layers.{number}"
            normed = self.norm(x, f"{layer}.input_layernorm")
            x = self.node("Add", x, self.attention(normed, f"{layer}.self_attn", number, waves))
            normed = self.norm(x, f"{layer}.post_attention_layernorm")
            x = self.node("Add", x, self.feed_forward(normed, f"{layer}.mlp"))
        last = self.node("Gather", x, self.integers(-1), axis=1)
        head = "model.embed_tokens" if self.model.tied else "lm_head"
        logits = self.linear(self.norm(last, "model.norm"), head)
        self.nodes.append(helper.make_node("Identity", [logits], ["logits"]))
        self.advance(len(self.places), len(self.places))

    def attention(self, x: str, name: str, layer: int, waves: list[str]) -> str:
        if f"{name}.q_norm.weight" in self.places:  # Qwen 3
            q, k, v = (self.linear(x, f"{name}.{part}_proj") for part in "qkv")
            q, k = self.norm_heads(q, f"{name}.q_norm"), self.norm_heads(k, f"{name}.k_norm")
            packed = self.node("Concat", q, k, v, axis=2)
        else:
            packed = self.linear(x, *(f"{name}.{part}_proj" for part in "qkv"))
        caches = 2 * layer, 2 * layer + 1
        mixed = self.node(
            "GroupQueryAttention",
            *(packed, "", "", *(f"past{n}" for n in caches), "last", "longest", *waves),
            num_heads=self.model.heads,
            kv_num_heads=self.model.shared_heads,
            do_rotary=1,
        )
        self.nodes[-1].output.extend(f"present{n}" for n in caches)
        return self.linear(mixed, f"{name}.o_proj")

    def feed_forward(self, x: str, name: str) -> str:
        gate, up = self.linear(x, f"{name}.gate_proj"), self.linear(x, f"{name}.up_proj")
        gate = self.node("Mul", gate, self.node("Sigmoid", gate))
        return self.linear(self.node("Mul", gate, up), f"{name}.down_proj")

    def norm(self, x: str, name: str) -> str:
        gains = self.constant(self.read(f"{name}.weight").astype(np.float32))
        return self.node("SimplifiedLayerNormalization", x, gains, epsilon=self.model.epsilon)

    def norm_heads(self, x: str, name: str) -> str:
        heads = self.node("Reshape", x, self.integers(0, 0, -1, self.model.head_width))
        return self.node("Reshape", self.norm(heads, name), self.integers(0, 0, -1))

    def linear(self, x: str, *names: str) -> str:
        """One product for several layers, whose outputs stand side by side."""
        weights = np.concatenate([self.read(f"{name}.weight") for name in names])
        if self.bits == 32:
            y = self.node("MatMul", x, self.constant(weights.T.astype(np.float32)))
        else:
            parts = [
                quantised(weights[row : row + _ROWS], self.bits)
                for row in range(0, len(weights), _ROWS)
            ]
            levels, scales = (self.constant(np.concatenate(p)) for p in zip(*parts, strict=True))
            sizes = {"N": weights.shape[0], "K": weights.shape[1], "block_size": _BLOCKS[self.bits]}
            y = self.node(
                "MatMulNBits", x, levels, scales, bits=self.bits, accuracy_level=4, **sizes
            )  # at level 4 the inputs are rounded to 8 bits too, each row by itself
        if f"{names[0]}.bias" not in self.places:
            return y
        biases = np.concatenate([self.read(f"{name}.bias") for name in names])
        return self.node("Add", y, self.constant(biases.astype(np.float32)))

    def node(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name, domain = f"n{len(self.nodes)}", "com.microsoft" if kind in _CONTRIB else None
        self.nodes.append(helper.make_node(kind, inputs, [name], domain=domain, **attributes))
        return name

    def read(self, name: str) -> Array:
        self.advance(len(self.seen), len(self.places))
        self.seen.add(name)
        with safe_open(self.places[name], "np") as tensors:  # closing it lets go of its pages
            return tensors.get_tensor(name)

    def integers(self, *values: int) -> str:
        name = f"c{len(self.constants)}"
        self.constants.append(helper.make_tensor(name, TensorProto.INT64, [len(values)], values))
        return name

    def constant(self, array: Array) -> str:
        kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        tensor = TensorProto(name=f"c{len(self.constants)}", data_type=kind, dims=array.shape)
        tensor.data_location = TensorProto.EXTERNAL
        self.file.write(bytes(-self.file.tell() % _PAGE))
        place = {"location": Path(self.file.name).name, "offset": self.file.tell()}
        for key, value in (place | {"length": array.nbytes}).items():
            tensor.external_data.add(key=key, value=str(value))
        self.file.write(np.ascontiguousarray(array).view(np.uint8).data)
        self.constants.append(tensor)
        return tensor.name
