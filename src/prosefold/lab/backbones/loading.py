"""Opening a pretrained model from a folder or the hub. A repository's own code is never run."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import huggingface_hub
import torch
import transformers
from safetensors import SafetensorError
from torch import nn

from prosefold.lab.layers.products import Linear
from prosefold.support.errors import UserError

# No code and no pickles are among these, so none is even downloaded.
_FILES = ["*.json", "model*.safetensors", "*.txt", "*.model", "*.jinja"]
# The bundled adapter fits these weights alone, whatever their publisher uploads later.
_REVISIONS = {"HuggingFaceTB/SmolLM2-135M-Instruct": "12fd25f77366fa6b3b4b768ec3050bf629380bac"}
_SAFELY: dict[str, Any] = {"trust_remote_code": False, "local_files_only": True}
_UNLIMITED = 100_000  # tokenizers give a huge number where they know no limit


@dataclass(frozen=True)
class Backbone:
    name: str
    folder: Path
    config: Any
    tokenizer: Any

    def network(self) -> Any:
        """A new copy, frozen and in float32."""
        seq2seq = self.is_seq2seq
        kind: Any = (
            transformers.AutoModelForSeq2SeqLM if seq2seq else transformers.AutoModelForCausalLM
        )
        with _reading(self.name):
            network, report = kind.from_pretrained(
                self.folder, use_safetensors=True, dtype=torch.float32, output_loading_info=True,
                **_SAFELY,
            )  # fmt: skip
            if report["missing_keys"]:
                raise ValueError(f"it lacks the weights {min(report['missing_keys'])}")
        return with_fast_products(network).eval().requires_grad_(False)

    @property
    def is_seq2seq(self) -> bool:
        return self.config.is_encoder_decoder

    @property
    def window(self) -> int:
        """The most tokens that it reads."""
        sizes = [
            getattr(self.config, name, None) for name in ("max_position_embeddings", "n_positions")
        ]
        sizes.append(self.tokenizer.model_max_length)
        return min((size for size in sizes if size and size < _UNLIMITED), default=1024)

    @property
    def for_summaries(self) -> dict[str, Any]:
        """What its publisher recommends for summaries, such as T5's `prefix`."""
        tasks = getattr(self.config, "task_specific_params", None) or {}
        return dict(tasks.get("summarization", {}))

    def opening(self, text: str, tokens: int) -> str:
        """As much of `text` as fits `tokens`."""
        found = self.tokenizer(
            text[: 100 * tokens], add_special_tokens=False, return_offsets_mapping=True
        )["offset_mapping"]
        return text[: found[tokens - 1][1] if len(found) > tokens else 100 * tokens]


class BeamCache(transformers.EncoderDecoderCache):
    """An input's beams share what they read of it, so only their own past needs reordering."""

    @classmethod
    def empty(cls) -> "BeamCache":
        return cls(transformers.DynamicCache(), transformers.DynamicCache())

    def reorder_cache(self, beam_idx: torch.LongTensor) -> None:
        self.self_attention_cache.reorder_cache(beam_idx)


def open_backbone(name: str, instead: str) -> Backbone:
    """`name` is a folder or a hub name. `instead` is the bundled model that needs no download."""
    transformers.logging.set_verbosity_error()
    folder = Path(name).expanduser()
    if not folder.is_dir():
        if name.startswith((".", "/", "~")) or name.count("/") > 1:
            raise UserError(f"there is no folder {name}; check the backbone's path")
        folder = _downloaded(name, instead)
    with _reading(name):
        config = transformers.AutoConfig.from_pretrained(folder, **_SAFELY)
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **_SAFELY)
    return Backbone(name, folder.resolve(), config, tokenizer)


def with_fast_products(network: Any) -> Any:
    for module in network.modules():
        if type(module) is nn.Linear:
            module.__class__ = Linear  # the same product, by a faster kernel
    return network


@contextmanager
def _reading(name: str) -> Iterator[None]:
    transformers.logging.disable_progress_bar()
    try:
        yield
    except (OSError, ValueError, KeyError, RuntimeError, SafetensorError) as error:
        raise UserError(
            f"{name} is not a language model that transformers knows, with safetensors weights and"
            f" no code of its own ({str(error).splitlines()[0]:.150}); choose another"
        ) from error
    finally:
        transformers.logging.enable_progress_bar()


def _downloaded(name: str, instead: str) -> Path:
    """The network is asked only for a model that is not yet whole in the hub's cache."""
    for local in (True, False):
        try:
            folder = Path(
                huggingface_hub.snapshot_download(
                    name,
                    revision=_REVISIONS.get(name),
                    allow_patterns=_FILES,
                    local_files_only=local,
                )
            )
        except Exception as error:  # the client's errors have no common base
            if not local:
                raise UserError(
                    f"{name} cannot be downloaded ({type(error).__name__}); check its name and the"
                    f" network, or use --model {instead}, which needs none"
                ) from error
        else:
            if _is_whole(folder):
                break
    return folder


def _is_whole(folder: Path) -> bool:
    shards = list(folder.glob("model*.safetensors"))
    expected = {shard.stem.partition("-of-")[2] or "1" for shard in shards}
    has_words = any(folder.glob("tokenizer.json")) or any(folder.glob("*.model"))
    return has_words and (folder / "config.json").exists() and len(shards) in map(int, expected)
