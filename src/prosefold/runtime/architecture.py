"""The shape of a language model, from its publisher's config."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from prosefold.support.errors import UserError

_FAMILIES = ("llama", "qwen2", "qwen3")
_ROPES = ("default", "dynamic", "linear", "llama3")  # within its window, dynamic is the default
_WINDOW = 4096  # tokens: more than any essay needs


@dataclass(frozen=True)
class Architecture:
    layers: int
    heads: int
    shared_heads: int  # of keys and values
    head_width: int
    window: int
    epsilon: float
    tied: bool  # whether the output layer is the embedding
    rope: dict[str, Any]

    @classmethod
    def read(cls, folder: Path, name: str) -> Architecture:
        config = json.loads((folder / "config.json").read_bytes())
        if (family := config.get("model_type")) not in _FAMILIES:
            raise UserError(
                f"{name} is a model of the family {family}; choose a Llama, Qwen 2 or Qwen 3"
                " instruction model"
            )
        given = config.get("rope_parameters") or config.get("rope_scaling") or {}
        rope = {"rope_theta": config.get("rope_theta", 1e4), "rope_type": given.get("type")} | given
        rope["rope_type"] = rope["rope_type"] or "default"
        heads = config["num_attention_heads"]
        head_width = config.get("head_dim") or config["hidden_size"] // heads
        unusual = {
            "weights that are already quantised": config.get("quantization_config"),
            f"{rope['rope_type']} positions": rope["rope_type"] not in _ROPES,
            "an activation other than SiLU": config.get("hidden_act", "silu") != "silu",
            f"heads of width {head_width}": head_width % 16,
        }
        for what in filter(unusual.get, unusual):
            raise UserError(f"{name} has {what}, which prosefold cannot run; choose a plain model")
        sliding = config.get("use_sliding_window") and config.get("sliding_window")
        return cls(
            layers=config["num_hidden_layers"],
            heads=heads,
            shared_heads=config.get("num_key_value_heads") or heads,
            head_width=head_width,
            window=min(config.get("max_position_embeddings", _WINDOW), sliding or _WINDOW, _WINDOW),
            epsilon=config.get("rms_norm_eps", 1e-6),
            tied=config.get("tie_word_embeddings", False),
            rope=rope,
        )
