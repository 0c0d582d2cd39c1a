"""Which topics a text in subwords has used, and which tokens would bring in the others."""

from typing import NamedTuple

from torch import Tensor
from torch.nn.functional import pad

from prosefold.lab.layers.decoder import unrolled


class Progress(NamedTuple):
    """Each starts with [batch, paths], or with [batch, paths, steps]."""

    matched: Tensor  # [..., token] the text ends with a topic's spelling, up to this token of it
    pending: Tensor  # [..., token] this token's topic is still to come
    waited: Tensor  # [...] tokens since a topic last came


class Phrases(NamedTuple):
    """The topics' spellings, one after another. Each is [batch, 1, token]."""

    ids: Tensor
    topic: Tensor
    first: Tensor
    last: Tensor
    used: Tensor

    @classmethod
    def of(cls, phrases: Tensor) -> Phrases:
        ids, topic, *flags = phrases[:, None].unbind(3)
        return cls(ids, topic, *(flag > 0 for flag in flags))

    def follow(self, progress: Progress, tokens: Tensor) -> tuple[Progress, Progress]:
        """After the last of `tokens` [batch, paths, steps], and after each."""
        same_topic = self.topic.unsqueeze(3) == self.topic.unsqueeze(2)

        def step(before: Progress, token: Tensor) -> tuple[Progress, Progress]:
            matched = (self.ids == token.unsqueeze(2)) & (self.first | _next(before.matched))
            whole = matched & self.last & before.pending
            pending = before.pending & ~(same_topic & whole.unsqueeze(2)).any(3)
            after = Progress(matched, pending, (before.waited + 1) * ~whole.any(2))
            return after, after

        last, each = unrolled(step, progress, tokens)
        return last, Progress(*each)

    def ways_on(self, each: Progress) -> tuple[Tensor, Tensor, Tensor]:
        """The tokens [batch, paths, steps, token] that start a pending topic, that start the first
        of those, and that go on with one.
        """
        topic, first = self.topic.unsqueeze(1), self.first.unsqueeze(1)
        starts = each.pending & first
        earliest = topic.where(each.pending, topic.shape[3] + 1).amin(3, keepdim=True)
        return starts, starts & (topic == earliest), each.pending & _next(each.matched) & ~first

    def once(self, way: Tensor) -> Tensor:
        """One of `ways_on`, or a stack of them, with a token that topics share only once."""
        same_before = (self.ids.unsqueeze(3) == self.ids.unsqueeze(2)).triu(1)
        return way & (way.float() @ same_before.float() == 0)

    def left(self, each: Progress) -> Tensor:
        """[batch, paths, steps] how many topics are pending."""
        new_topic = self.topic != pad(self.topic, (1, -1))
        return (each.pending & new_topic.unsqueeze(1)).sum(3)


def _next(flags: Tensor) -> Tensor:
    return pad(flags, (1, -1))
