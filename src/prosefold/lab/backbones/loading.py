"""Opening a pretrained model from a folder or the hub. A repository's own code is never run."""

import json
import threading
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import huggingface_hub
import torch
import transformers
from torch import nn

from prosefold.lab.layers.products import Linear
from prosefold.runtime.download import DownloadError, cause_of
from prosefold.support.errors import UserError
from prosefold.support.files import write_whole

# No code and no pickles are among these, so none is even downloaded.
_FILES = ["*.json", "model*.safetensors", "*.txt", "*.model", "*.jinja"]
# The bundled adapter fits these weights alone, whatever their publisher uploads later.
BUNDLED_BACKBONE = "HuggingFaceTB/SmolLM2-135M-Instruct", "12fd25f77366fa6b3b4b768ec3050bf629380bac"
_REVISIONS = dict([BUNDLED_BACKBONE])
_SAFELY: dict[str, Any] = {"trust_remote_code": False, "local_files_only": True}
_UNLIMITED = 10**9  # tokenizers give a huge number where they know no limit
_REVISION_FILE = "backbone.json"
_TOKENIZING = threading.Lock()  # a tokenizer keeps each call's options in itself


@dataclass(frozen=True)
class Backbone:
    name: str
    revision: str | None  # its commit on the hub; None for a folder
    folder: Path
    config: Any
    tokenizer: Any

    def network(self, kind: Any = None) -> Any:
        """A new copy, frozen and in float32. `kind` is its class, if it is no language model."""
        seq2seq = self.is_seq2seq
        kind = kind or (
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
        config, sizes = self.config.get_text_config(), [self.tokenizer.model_max_length]
        sizes += [getattr(config, name, 0) for name in ("max_position_embeddings", "n_positions")]
        return min((size for size in sizes if 0 < (size or 0) < _UNLIMITED), default=1024)

    @property
    def for_summaries(self) -> dict[str, Any]:
        """What its publisher recommends for summaries, such as T5's `prefix`."""
        tasks = getattr(self.config, "task_specific_params", None) or {}
        return dict(tasks.get("summarization", {}))

    def tokenize(self, *text: str | list[str], **options: Any) -> Any:
        with _TOKENIZING:
            return self.tokenizer(*text, verbose=False, **options)

    def opening(self, text: str, tokens: int) -> str:
        """As much of `text` as fits `tokens`."""
        text, split = text[: 100 * tokens], partial(self.tokenize, add_special_tokens=False)
        if self.tokenizer.is_fast:
            spans = split(text, return_offsets_mapping=True).offset_mapping
            return text[: spans[tokens - 1][1]] if len(spans) > tokens else text
        ends = range(1, len(text) + 1)  # a slow tokenizer gives no spans
        return text[: bisect_right(ends, tokens, key=lambda end: len(split(text[:end]).input_ids))]

    def save_revision(self, model: Path) -> None:
        write_whole(model / _REVISION_FILE, json.dumps({"revision": self.revision}))


class BeamCache(transformers.EncoderDecoderCache):
    """An input's beams share what they read of it, so only their own past needs reordering."""

    @classmethod
    def empty(cls) -> BeamCache:
        return cls(transformers.DynamicCache(), transformers.DynamicCache())

    def reorder_cache(self, beam_idx: torch.LongTensor) -> None:
        self.self_attention_cache.reorder_cache(beam_idx)


def open_backbone(name: str, instead: str | None, model: Path | None = None) -> Backbone:
    """`name` is a folder or a hub name. `instead` is the bundled model that needs no download.

    It is opened at the revision that the adapter in the folder `model` was trained on.
    """
    folder, revision = Path(name).expanduser(), None
    if not folder.is_dir():
        if name.startswith((".", "/", "~")) or name.count("/") > 1:
            raise UserError(f"there is no folder {name}; check the backbone's path")
        if model and (model / _REVISION_FILE).exists():  # release 0.2 wrote none
            revision = json.loads((model / _REVISION_FILE).read_bytes())["revision"]
        folder = _downloaded(name, revision or _REVISIONS.get(name), instead)
        revision = folder.name
    with _reading(name):
        config = transformers.AutoConfig.from_pretrained(folder, **_SAFELY)
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **_SAFELY)
    files = tokenizer.vocab_files_names.values()  # without them, it makes one that knows no words
    if files and not any((folder / file).exists() for file in ("tokenizer.json", *files)):
        raise UserError(f"{name} has no tokenizer; save the model's own into that folder")
    return Backbone(name, revision, folder.resolve(), config, tokenizer)


def with_fast_products(network: Any) -> Any:
    for module in network.modules():
        if type(module) is nn.Linear:
            module.__class__ = Linear  # the same product, by a faster kernel
    return network


@contextmanager
def _reading(name: str) -> Iterator[None]:
    hook = transformers.logging.set_tqdm_hook(_hidden_bar)
    try:
        yield
    except Exception as error:  # each family of models fails in its own way
        raise UserError(
            f"{name} is not a language model that transformers knows, with safetensors weights and"
            f" no code of its own ({' '.join(str(error).split()):.150}); choose another"
        ) from error
    finally:
        transformers.logging.set_tqdm_hook(hook)


def _hidden_bar(make: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    return make(*arguments, **options | {"disable": True})


def _downloaded(name: str, revision: str | None, instead: str | None) -> Path:
    """The network is asked only for a model that is not yet whole in the hub's cache."""
    for local in (True, False):
        try:
            wanted: dict[str, Any] = {"revision": revision, "allow_patterns": _FILES}
            folder = Path(huggingface_hub.snapshot_download(name, local_files_only=local, **wanted))
        except Exception as error:  # the client's errors have no common base
            if not local:
                cure = cause_of(error)
                cure += f"; or use --model {instead}, which needs no download" * bool(instead)
                raise DownloadError(f"{name} cannot be downloaded: {cure}") from error
        else:
            if _is_whole(folder):
                break
    return folder


def _is_whole(folder: Path) -> bool:
    shards = list(folder.glob("model*.safetensors"))
    expected = {shard.stem.partition("-of-")[2] or "1" for shard in shards}
    has_words = any(folder.glob("tokenizer.json")) or any(folder.glob("*.model"))
    return has_words and (folder / "config.json").exists() and len(shards) in map(int, expected)
