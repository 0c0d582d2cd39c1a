"""A frozen backbone with a LoRA adapter, behind the generator contract."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import peft
import torch
from torch import Tensor, nn

from prosefold.lab.backbones.codecs import OFFSET, SubwordCodec
from prosefold.lab.layers.contract import Generator, Rows, Scores, of_parents
from prosefold.lab.layers.distribution import BLOCK, Distribution
from prosefold.lab.layers.products import compute_dtype
from prosefold.text.vocabulary import END, PAD, START


@dataclass(frozen=True)
class CachedState(Rows):
    """The cache changes in place, so a state serves for one step only."""

    cache: Any  # transformers' keys and values, with batch * paths rows
    mask: Tensor  # [batch, paths, any] the places that attention may read

    def select(self, inputs: Tensor) -> Self:
        paths = self.mask.shape[1]
        rows = inputs[:, None] * paths + torch.arange(paths, device=inputs.device)
        self.cache.batch_select_indices(rows.flatten())
        return replace(self, **{name: value[inputs] for name, value in self._tensors().items()})

    def follow(self, parents: Tensor) -> Self:
        self.cache.reorder_cache(parents)
        return replace(self, **{n: of_parents(t, parents) for n, t in self._tensors().items()})

    def _tensors(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "cache"}


class LoraGenerator(Generator):
    """Its `state_dict` holds only what is trained."""

    def __init__(self, codec: SubwordCodec, rank: int, start: int) -> None:
        """`start` is the backbone's id for START."""
        super().__init__(codec)
        self.network, self.window = codec.backbone.network(), codec.backbone.window
        self.start_id, self.end = start, codec.tokenizer.eos_token_id
        self._usual_attention = self.network.config._attn_implementation
        self.network.set_attn_implementation("eager")  # a CPU's fused kernel is slow in bfloat16
        lora = peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear")
        with warnings.catch_warnings(action="ignore"):  # that it has noticed GPT-2's layout
            peft.inject_adapter_in_model(lora, self.network)
        for layer in self.network.modules():
            if isinstance(layer, peft.tuners.lora.Linear):  # one cast of its input, not three
                layer.cast_input_dtype_enabled = False
                layer.register_forward_pre_hook(_in_compute_dtype)
        self.register_state_dict_post_hook(_without_backbone)
        self.register_load_state_dict_post_hook(_needs_no_backbone)

    def train_with(self, dropout: bool) -> None:
        super().train_with(dropout)
        self.network.train(dropout)  # its attention drops without a module

    def finish_training(self) -> None:
        """Adds the adapter into the backbone's weights, and takes it out of the way."""
        self.network.set_attn_implementation(self._usual_attention)
        for name, layer in list(self.network.named_modules()):
            if isinstance(layer, peft.tuners.lora.LoraLayer):
                layer.merge()
                holder = layer.get_base_layer()
                self.network.set_submodule(name, holder)
                holder.lora_A, holder.lora_B = layer.lora_A, layer.lora_B  # to be saved as before

    def own_ids(self, ids: Tensor) -> Tensor:
        """The backbone's ids for ours. Padding becomes an ordinary token, to be masked."""
        own = (ids - OFFSET).clamp(min=0)
        return own.masked_fill(ids == START, self.start_id).masked_fill(ids == END, self.end)

    def scores(
        self, logits: Tensor, targets: Tensor, soft: bool, losses: dict[str, Tensor]
    ) -> Scores:
        """`logits` [batch, paths, target, any] are in the backbone's ids."""
        log_probs = logits.log_softmax(3, torch.promote_types(logits.dtype, torch.float32))
        picked = log_probs.gather(3, self.own_ids(targets)[..., None])[..., 0]
        words = self._ours(log_probs.exp(), 0) if soft else None
        return Scores(picked * (targets != PAD), words, losses)

    def distribution(self, logits: Tensor) -> Distribution:
        probs = logits.softmax(2, torch.promote_types(logits.dtype, torch.float32))
        return Distribution(self._ours(probs, -self.size % BLOCK))

    def _ours(self, probs: Tensor, spare: int) -> Tensor:
        ours = nn.functional.pad(probs, (OFFSET, spare))
        ours[..., END], ours[..., OFFSET + self.end] = probs[..., self.end], 0
        return ours


def _in_compute_dtype(layer: nn.Module, inputs: tuple[Tensor]) -> Tensor:
    return inputs[0].to(compute_dtype(inputs[0]))


def _is_backbones(name: str) -> bool:
    return name.startswith("network.") and ".lora_" not in name


def _without_backbone(module: nn.Module, weights: dict[str, Tensor], *_: object) -> None:
    for name in list(filter(_is_backbones, weights)):
        del weights[name]


def _needs_no_backbone(module: nn.Module, report: Any) -> None:
    report.missing_keys[:] = [name for name in report.missing_keys if not _is_backbones(name)]
