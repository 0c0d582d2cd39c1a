"""`writer-lm`: any causal language model, told at each step which topics are still to come.

TEGKE's latents and graph encoder can join as soft prefix vectors.
"""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
import transformers
from torch import Tensor, nn
from torch.nn.functional import layer_norm, pad

from prosefold.lab.backbones.codecs import OFFSET, PromptCodec
from prosefold.lab.backbones.lora import CachedState, LoraGenerator
from prosefold.lab.backbones.soft_prefix import SoftPrefix
from prosefold.lab.backbones.topic_progress import Phrases, Progress
from prosefold.lab.codecs.batch import Batch
from prosefold.lab.layers.contract import Encoding, Scores, shifted
from prosefold.lab.layers.decoder import for_paths
from prosefold.lab.layers.distribution import Distribution
from prosefold.lab.layers.layers import LENGTH_FEATURES, SCALES, fading, length_features
from prosefold.lab.layers.products import Linear, mix
from prosefold.recipes.model_settings import WriterLmSettings
from prosefold.text.vocabulary import END, PAD

_GUIDE = 64
_FIRST_BONUSES = (2.0, 1.0, 3.0, -4.0)  # for each of `ways_on`, and for ending too early
# In units of `steering`: a pending topic's gain at first, and more once it has been begun.
_FIRST_URGE, _TO_FINISH = 1.5, 2
_FINISHED = 0.5  # the end mark's probability
_PATIENCE = 10  # tokens of waiting, over which it gains one more

_this_thread = threading.local()


def _note_hidden(head: nn.Module, inputs: tuple[Tensor]) -> None:
    _this_thread.hidden = inputs[0]


@dataclass(frozen=True)
class TopicEncoding(Encoding):
    prefix: Tensor  # [batch, prefix, width] soft vectors and the prompt, padded in front
    mask: Tensor  # [batch, prefix]
    phrases: Tensor  # [batch, token, 5]
    vectors: Tensor  # [batch, token, width] of the phrases' tokens
    steering: Tensor  # [batch]
    transfer: Tensor  # [batch]

    def steered(self, strength: float) -> TopicEncoding:
        """Unused topics then gain as they wait, and the text cannot end without them."""
        return replace(self, steering=torch.full_like(self.steering, strength))


@dataclass(frozen=True)
class State(CachedState):
    matched: Tensor  # these three are a `Progress`
    pending: Tensor
    waited: Tensor
    written: Tensor  # [batch, paths] words so far


class WriterLm(LoraGenerator):
    extra_losses = ("transfer",)
    clipped_apart = ("soft_prefix.latents.student.",)
    joins_word: Tensor  # [vocabulary]
    follows_stop: Tensor  # [vocabulary]
    stops: Tensor

    def __init__(self, settings: WriterLmSettings, codec: PromptCodec) -> None:
        new_line = codec.backbone.tokenize("\n", add_special_tokens=False).input_ids
        super().__init__(codec, settings.rank, (new_line or [codec.tokenizer.eos_token_id])[-1])
        table = self.network.get_input_embeddings().weight
        width, counts = table.shape[1], 2 * len(SCALES) + LENGTH_FEATURES
        self.spread = self._embed(torch.arange(OFFSET, min(self.size, 1000))).std().item()
        self.soft_prefix = SoftPrefix(settings, width, 2 * len(codec.graph.relation_names))
        self.guide = nn.Sequential(
            Linear(2 * width + counts, _GUIDE), nn.Tanh(), Linear(_GUIDE, width)
        )
        head = self.network.get_output_embeddings()
        head.register_forward_pre_hook(_note_hidden)
        self.bonuses = Linear(head.in_features + counts, 4)
        for parameter in (*self.guide[2].parameters(), self.bonuses.weight):
            nn.init.zeros_(parameter)
        self.bonuses.bias.data = torch.tensor(_FIRST_BONUSES)
        self.register_buffer("joins_word", torch.from_numpy(codec.joins_word), persistent=False)
        follows_stop = torch.from_numpy(codec.follows_stop)
        self.register_buffer("follows_stop", follows_stop, persistent=False)
        self.register_buffer(
            "stops", torch.tensor([codec.ids(s)[-1] for s in ".!?"]), persistent=False
        )

    def encode(
        self, batch: Batch, teacher: bool = False, seeds: Sequence[int] | None = None
    ) -> TopicEncoding:
        soft, soft_mask, transfer = self.soft_prefix(batch, self._unit_vectors, teacher, seeds)
        prompt = self._embed(batch.source)
        prefix = torch.cat([self.spread * soft.to(prompt), prompt], 1)
        mask, order = torch.cat([soft_mask, batch.source != PAD], 1).sort(dim=1, stable=True)
        phrases = batch.details["phrases"]
        return TopicEncoding(
            source=batch.source,
            wanted=torch.zeros_like(batch.source[:, 0]),
            prefix=prefix.take_along_dim(order[..., None], 1),
            mask=mask,
            phrases=phrases,
            vectors=self._unit_vectors(phrases[..., 0]),
            steering=prompt.new_zeros(len(prompt)),
            transfer=transfer,
        )

    def start(self, encoding: TopicEncoding, paths: int) -> State:
        cache = transformers.DynamicCache(config=self.network.config)
        self._run(encoding.prefix, encoding.mask, cache, 1)  # once for all of an input's paths
        cache.batch_repeat_interleave(paths)
        return self._first_state(encoding, paths, cache)

    def score(self, encoding: TopicEncoding, targets: Tensor, soft: bool = False) -> Scores:
        state = self._first_state(encoding, targets.shape[1], None)
        logits, _, _ = self._advance(encoding, state, shifted(targets))
        return self.scores(logits, targets, soft, {"transfer": encoding.transfer})

    def step(
        self, encoding: TopicEncoding, state: State, tokens: Tensor
    ) -> tuple[State, Distribution, Tensor]:
        logits, after, (starts, _, goes_on) = self._advance(encoding, state, tokens[..., None])
        distribution = self.distribution(logits[:, :, 0])
        if encoding.steering.any():
            self._steer(
                distribution.probs, encoding, after, tokens, starts[:, :, 0], goes_on[:, :, 0]
            )
        return after, distribution, torch.ones_like(distribution.probs[..., :1])

    def _steer(
        self, probs: Tensor, encoding: TopicEncoding, state: State, tokens: Tensor, *ways: Tensor
    ) -> None:
        """Raises `probs` of pending topics' tokens, the more the longer they have waited.

        They are not normalised again, so a beam keeps what it earns and prefers the paths where a
        topic came most naturally.
        """
        starts, goes_on = ways
        free = ~goes_on.any(2)
        starts = starts & free[..., None]  # a topic that is begun is finished first
        urge = _FIRST_URGE + state.waited[..., None] / _PATIENCE
        logs = encoding.steering.view(-1, 1, 1) * (starts * urge + goes_on * (urge + _TO_FINISH))
        ids = encoding.phrases[:, None, :, 0].expand_as(logs)
        probs.scatter_reduce_(2, ids, logs.clamp(max=20).exp().to(probs), "prod")
        # A story ends just where the model expects it to: held open, it would start a second one.
        # If topics are left then, the next sentence opens with one.
        finished = probs[..., END] > _FINISHED
        pending = torch.zeros_like(probs).scatter_add_(2, ids, (starts | goes_on).to(probs))
        pending[..., END] = ~state.pending.any(2)
        probs[finished] *= pending[finished]
        probs[..., END] *= finished
        probs[(state.waited == 0) & free, : self.size] *= ~self.joins_word  # "dog", not "dogma"
        probs[torch.isin(tokens, self.stops) & free & ~finished, : self.size] *= self.follows_stop

    def _first_state(self, encoding: TopicEncoding, paths: int, cache: Any) -> State:
        pending = Phrases.of(encoding.phrases).used.expand(-1, paths, -1)
        zeros = encoding.source.new_zeros(len(pending), paths)
        mask = for_paths(encoding.mask, paths)
        return State(cache, mask, torch.zeros_like(pending), pending, zeros, zeros)

    def _advance(
        self, encoding: TopicEncoding, state: State, tokens: Tensor
    ) -> tuple[Tensor, State, tuple[Tensor, ...]]:
        """Reads `tokens` [batch, paths, steps]. Gives logits, the state and distinct `ways_on`."""
        phrases, rows = Phrases.of(encoding.phrases), tokens.shape[:2]
        last, each = phrases.follow(Progress(state.matched, state.pending, state.waited), tokens)
        ways, left = phrases.ways_on(each), phrases.left(each)
        written = state.written[..., None] + self.word_counts(tokens).cumsum(2)
        facts = [fading(left), fading(each.waited), length_features(written, encoding.wanted)]
        counts = torch.cat(facts, 3).to(encoding.vectors)
        shares = (way.to(counts) / way.sum(3, keepdim=True).clamp(min=1) for way in ways[:2])
        guide = self.guide(torch.cat([*(mix(s, encoding.vectors) for s in shares), counts], 3))
        inputs = self._embed(tokens) + self.spread * guide

        mask = pad(state.mask, (0, tokens.shape[2]), value=True)
        if state.cache is None:
            inputs = torch.cat([for_paths(encoding.prefix, rows[1]), inputs], 2)
        found = self._run(inputs.flatten(0, 1), mask.flatten(0, 1), state.cache, tokens.shape[2])
        logits, hidden = (tensor.unflatten(0, rows) for tensor in found)

        features = torch.cat([layer_norm(hidden, hidden.shape[3:]) / 4, 4 * counts], 3)
        *gains, early = self.bonuses(features).split(1, 3)
        distinct = phrases.once(torch.stack(ways))  # a token that topics share gains once
        bonus = (torch.stack(gains) * distinct).sum(0)
        # Steering must see where the model would end. Held back there, it writes junk.
        early = early * (encoding.steering == 0).view(-1, 1, 1, 1)
        bonus = torch.cat([bonus, early * (left[..., None] > 0)], 3)
        ids = pad(self.own_ids(phrases.ids), (0, 1), value=self.end).unsqueeze(1)
        logits = logits.scatter_add(3, ids.expand_as(bonus), bonus.to(logits))
        return logits, State(state.cache, mask, *last, written[..., -1]), distinct.unbind()

    def _run(self, inputs: Tensor, mask: Tensor, cache: Any, keep: int) -> tuple[Tensor, Tensor]:
        """The logits and last hidden states of the last `keep` of `inputs` [rows, time, width]."""
        positions = (mask.cumsum(1) - 1).clamp(0, self.window - 1)
        logits = self.network(
            inputs_embeds=inputs,
            attention_mask=mask,
            position_ids=positions[:, -inputs.shape[1] :],
            cache=cache,
            use_cache=cache is not None,
            logits_to_keep=keep,
        ).logits
        return logits[:, -keep:], vars(_this_thread).pop("hidden")[:, -keep:]

    def _embed(self, ids: Tensor) -> Tensor:
        return self.network.get_input_embeddings()(self.own_ids(ids))

    def _unit_vectors(self, ids: Tensor) -> Tensor:
        return self._embed(ids) / self.spread
