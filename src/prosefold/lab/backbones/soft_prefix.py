"""TEGKE's latents and graph nodes, as vectors that a language model reads before its prompt."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from prosefold.lab.codecs.batch import Batch
from prosefold.lab.layers.graph_encoder import GraphEncoder
from prosefold.lab.layers.latents import Latents
from prosefold.lab.layers.layers import BiGRU, masked_mean
from prosefold.lab.layers.products import Linear
from prosefold.recipes.model_settings import WriterLmSettings
from prosefold.text.vocabulary import PAD


class SoftPrefix(nn.Module):
    def __init__(self, settings: WriterLmSettings, width: int, relations: int) -> None:
        super().__init__()
        small, hidden, self.width = settings.embedding, settings.hidden, width
        self.latents = self.graph_encoder = None
        if settings.latents or settings.hops:
            self.narrow = Linear(width, small)
        if settings.latents:
            self.topic_encoder, self.essay_encoder = BiGRU(small, hidden), BiGRU(small, hidden)
            self.latents = Latents(
                2 * hidden, settings.latent, settings.variance_bound, settings.student_share
            )
            self.from_latent = Linear(settings.latent, width)
        if settings.hops:
            self.graph_encoder = GraphEncoder(small, relations, settings.graph_layers)
            self.from_node = Linear(small, width)

    def forward(
        self,
        batch: Batch,
        embed: Callable[[Tensor], Tensor],
        teacher: bool,
        seeds: Sequence[int] | None,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Vectors [batch, any, width] of unit size, their mask, and the transfer loss [batch]."""

        def gist(encoder: BiGRU, ids: Tensor) -> Tensor:
            real = ids != PAD
            return masked_mean(encoder(self.narrow(embed(ids)), real.sum(1)), real)

        vectors, masks = [embed(batch.source[:, :0])], [batch.source[:, :0] != PAD]
        transfer = vectors[0].new_zeros(len(batch.source))
        if self.latents:
            essay = gist(self.essay_encoder, batch.target) if teacher else None
            latents, transfer = self.latents(gist(self.topic_encoder, batch.source), essay, seeds)
            vectors.append(self.from_latent(latents.unflatten(1, (2, -1))))  # z₁ and z₂
            masks.append(masks[0].new_ones(len(latents), 2))
        if self.graph_encoder:
            words = embed(batch.details["nodes"])
            nodes = self.graph_encoder(self.narrow(words), batch.details["links"])
            vectors.append(words + self.from_node(nodes))
            masks.append(batch.details["nodes"] != PAD)
        return torch.cat(vectors, 1), torch.cat(masks, 1), transfer
