"""The CNN text classifier of Kim 2014, which tells people's texts from a generator's."""

import torch
from torch import Tensor, nn

from prosefold.recipes.schema import CriticSettings
from prosefold.text.vocabulary import PAD, UNKNOWN


class Critic(nn.Module):
    def __init__(self, settings: CriticSettings, vocabulary: int) -> None:
        super().__init__()
        self.widths = settings.widths
        self.embedding = nn.Embedding(vocabulary, settings.embedding)
        nn.init.normal_(self.embedding.weight, std=0.3)
        self.filters = nn.ModuleList(
            nn.Conv1d(settings.embedding, settings.filters, width) for width in settings.widths
        )
        self.output = nn.Linear(len(settings.widths) * settings.filters, 1)

    def forward(self, texts: Tensor) -> Tensor:
        """The logit [rows] that each of `texts` [rows, time] is a person's."""
        return self.judge(self.embed(texts), texts != PAD)

    def embed(self, ids: Tensor) -> Tensor:
        """A copied word outside the vocabulary is UNKNOWN in real and generated text alike."""
        return self.embedding(ids.masked_fill(ids >= self.embedding.num_embeddings, UNKNOWN))

    def embed_soft(self, probs: Tensor) -> Tensor:
        """[..., vocabulary] probabilities to the mean of their words' vectors."""
        table = self.embedding.weight
        return (probs @ table).to(table.dtype)

    def judge(self, vectors: Tensor, real: Tensor) -> Tensor:
        """`vectors` is [rows, time, embedding]. Windows start where `real` [rows, time] is."""
        x = (vectors * real[..., None]).mT
        pooled = [
            (filters(nn.functional.pad(x, (0, width - 1))).relu() * real[:, None]).amax(2)
            for filters, width in zip(self.filters, self.widths, strict=True)
        ]
        return self.output(torch.cat(pooled, 1))[:, 0].to(vectors.dtype)
