"""The CNN text classifier of Kim 2014, which tells people's texts from a generator's."""

import math

import torch
from torch import Tensor, nn

from prosefold.lab.codecs.edits import Mark
from prosefold.lab.layers.layers import masked_mean
from prosefold.lab.layers.products import linear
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

    def belief(self, topics: Tensor, texts: Tensor) -> Tensor:
        """The reward [rows] for generated `texts`, from 0 to 1."""
        return self(texts).sigmoid()

    def embed(self, ids: Tensor) -> Tensor:
        return self.embedding(self.known(ids))

    def known(self, ids: Tensor) -> Tensor:
        """A copied word outside the vocabulary is UNKNOWN in real and generated text alike."""
        return ids.masked_fill(ids >= self.embedding.num_embeddings, UNKNOWN)

    def embed_soft(self, probs: Tensor) -> Tensor:
        """[..., vocabulary] probabilities to the mean of their words' vectors."""
        table = self.embedding.weight
        return linear(probs, table.T).to(table.dtype)

    def judge(self, vectors: Tensor, real: Tensor) -> Tensor:
        """`vectors` is [rows, time, embedding]. Windows start where `real` [rows, time] is."""
        return self.output(self.features(vectors, real))[:, 0].to(vectors.dtype)

    def features(self, vectors: Tensor, real: Tensor) -> Tensor:
        x = (vectors * real[..., None]).mT
        pooled = [
            (filters(nn.functional.pad(x, (0, width - 1))).relu() * real[:, None]).amax(2)
            for filters, width in zip(self.filters, self.widths, strict=True)
        ]
        return torch.cat(pooled, 1)


class TopicCritic(Critic):
    """CTEG's discriminator: a label a topic, scored through its embedding, and "generated"."""

    def __init__(self, settings: CriticSettings, vocabulary: int) -> None:
        super().__init__(settings, vocabulary)
        self.to_topics = nn.Linear(self.output.in_features, settings.embedding)
        self.topic_bias = nn.Parameter(torch.full([vocabulary], -math.log(vocabulary)))

    def labels(self, texts: Tensor) -> tuple[Tensor, Tensor]:
        """The logits that each text is a person's on a topic [rows, vocabulary], and generated."""
        features, bias = self.features(self.embed(texts), texts != PAD), self.topic_bias
        topics = linear(self.to_topics(features), self.embedding.weight, bias)
        return topics.to(bias.dtype), self.output(features)[:, 0].to(bias.dtype)

    def belief(self, topics: Tensor, texts: Tensor) -> Tensor:
        """The mean probability of the labels `topics` [rows, topic]."""
        probs = self.labels(texts)[0].gather(1, self.known(topics)).sigmoid()
        return masked_mean(probs[..., None], topics != PAD)[:, 0]


class ArticleCritic(Critic):
    """It reads one sentence at a time, as an edit of the article."""

    def __init__(self, settings: CriticSettings, vocabulary: int) -> None:
        super().__init__(settings, vocabulary)
        self.marks = nn.Embedding(len(Mark), settings.embedding)

    def on_edits(self, words: Tensor, marks: Tensor) -> Tensor:
        """The logit [rows] that each is true. Both are [rows, time]."""
        return self.judge(self.embed(words) + self.marks(marks), words != PAD)


def build_critic(settings: CriticSettings, vocabulary: int) -> Critic:
    if settings.reads_article:
        return ArticleCritic(settings, vocabulary)
    return (TopicCritic if settings.labels == "topics" else Critic)(settings, vocabulary)
