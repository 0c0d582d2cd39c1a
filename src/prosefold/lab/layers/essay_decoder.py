"""What the essay models share: their word vectors, dropout and last layer."""

import torch
from torch import Tensor, nn

from prosefold.lab.codecs.topic_codec import TopicCodec
from prosefold.lab.layers.decoder import Decoder
from prosefold.lab.layers.layers import SequenceDropout, embed_scaled
from prosefold.lab.layers.products import Linear
from prosefold.recipes.model_settings import TopicSettings


class EssayDecoder(Decoder):
    def __init__(self, settings: TopicSettings, codec: TopicCodec, width: int) -> None:
        """`width` is that of what the decoder gives at each step."""
        super().__init__(codec)
        embedding, self.tied = settings.embedding, settings.tied
        self.dropout = SequenceDropout(settings.dropout)
        self.embedding = nn.Parameter(torch.randn(self.size, embedding) * embedding**-0.5)
        self.output = Linear(width, embedding if self.tied else self.size, bias=False)
        self.output_bias = nn.Parameter(torch.zeros(self.size))

    def embed(self, ids: Tensor) -> Tensor:
        return self.dropout(embed_scaled(self.known(ids), self.embedding))

    def features(self, states: Tensor) -> Tensor:
        """What `projection` multiplies."""
        return self.output(states) if self.tied else states

    def projection(self) -> tuple[Tensor, Tensor]:
        return self.embedding if self.tied else self.output.weight, self.output_bias
