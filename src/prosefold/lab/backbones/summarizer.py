"""`summarizer-lm`: any sequence-to-sequence model, with an adapter."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from transformers.modeling_outputs import BaseModelOutput

from prosefold.lab.backbones.codecs import Seq2SeqCodec
from prosefold.lab.backbones.loading import BeamCache
from prosefold.lab.backbones.lora import CachedState, LoraGenerator
from prosefold.lab.codecs.batch import Batch
from prosefold.lab.layers.contract import Encoding, Scores, shifted
from prosefold.lab.layers.decoder import for_paths
from prosefold.lab.layers.distribution import Distribution
from prosefold.recipes.model_settings import SummarizerLmSettings
from prosefold.text.vocabulary import PAD


@dataclass(frozen=True)
class ArticleEncoding(Encoding):
    memory: Tensor  # [batch, source, width]


class SummarizerLm(LoraGenerator):
    def __init__(self, settings: SummarizerLmSettings, codec: Seq2SeqCodec) -> None:
        super().__init__(codec, settings.rank, codec.backbone.config.decoder_start_token_id)

    def encode(
        self, batch: Batch, teacher: bool = False, seeds: Sequence[int] | None = None
    ) -> ArticleEncoding:
        ids, mask = self.own_ids(batch.source), batch.source != PAD
        memory = self.network.get_encoder()(input_ids=ids, attention_mask=mask).last_hidden_state
        return ArticleEncoding(batch.source, torch.zeros_like(ids[:, 0]), memory)

    def start(self, encoding: ArticleEncoding, paths: int) -> CachedState:
        return CachedState(BeamCache.empty(), for_paths(encoding.source != PAD, paths))

    def score(self, encoding: ArticleEncoding, targets: Tensor, soft: bool = False) -> Scores:
        mask = for_paths(encoding.source != PAD, targets.shape[1])
        logits = self._logits(encoding, CachedState(None, mask), shifted(targets))
        return self.scores(logits, targets, soft, {})

    def step(
        self, encoding: ArticleEncoding, state: CachedState, tokens: Tensor
    ) -> tuple[CachedState, Distribution, Tensor]:
        """It gives no attention: a summary's sources are found in its text."""
        distribution = self.distribution(self._logits(encoding, state, tokens[..., None])[:, :, 0])
        return state, distribution, torch.ones_like(distribution.probs[..., :1])

    def _logits(self, encoding: ArticleEncoding, state: CachedState, tokens: Tensor) -> Tensor:
        rows = tokens.shape[0] * tokens.shape[1]
        if state.cache is not None and state.cache.get_seq_length():
            memory = encoding.memory[:1].expand(rows, -1, -1)  # cached: only its shape is read
        else:
            memory = for_paths(encoding.memory, tokens.shape[1]).flatten(0, 1)
        logits = self.network(
            encoder_outputs=BaseModelOutput(last_hidden_state=memory),
            attention_mask=state.mask.flatten(0, 1),
            decoder_input_ids=self.own_ids(tokens).flatten(0, 1),
            cache=state.cache,
            use_cache=state.cache is not None,
        ).logits
        return logits.unflatten(0, tokens.shape[:2])
