"""The discriminator that reads the article: its loss, and its reward."""

import random
from collections.abc import Sequence

import torch
from torch import Tensor

from prosefold.lab.codecs.batch import Batch, pad
from prosefold.lab.codecs.codec import Codec, WordCodec
from prosefold.lab.codecs.edits import Mark, Source
from prosefold.lab.layers.critic import ArticleCritic
from prosefold.lab.objectives.likelihood import Loss
from prosefold.lab.objectives.policy_gradient import told_apart
from prosefold.text.vocabulary import UNKNOWN
from prosefold.text.words import is_word

_QUOTED = 3  # of each article's own sentences, which are true by definition
_LONGEST = 96  # marked words

Edit = list[tuple[str, Mark]]


def support_loss(critic: ArticleCritic, codec: Codec, batch: Batch, samples: Tensor) -> Loss:
    """Tells sentences of references and articles from corrupted ones and from `samples`' own.

    `samples` is [batch, time]. A reference counts only where it shortens a sentence of the article:
    one that rewrites would teach that the freer a sentence is, the truer. As many samples that only
    shorten count against those, so that the critic learns which cuts people make.
    """
    chance = random.Random(torch.randint(1 << 62, ()).item())
    true: list[Edit] = []
    false: list[Edit] = []
    written: list[Edit] = []
    sampled: list[Edit] = []
    for item, sample in zip(batch.items, samples.tolist(), strict=True):
        source = Source(codec, item)
        for quoted in chance.choices(source.sentences, k=_QUOTED):
            true.append(source.edit(quoted))
            false += map(source.edit, source.corruptions(quoted, chance))
        written += map(source.edit, source.sentences_of(item.target.tolist()))
        sampled += map(source.edit, source.sentences_of(sample))
    cuts = [edit for edit in written if _changes(edit) == {Mark.LEFT_OUT}]
    true += cuts
    false += [edit for edit in sampled if _changes(edit) == {Mark.LEFT_OUT}][: len(cuts)]
    false += [edit for edit in sampled if _changes(edit) - {Mark.LEFT_OUT}]
    logits = _logits(critic, codec, [*true, *(false or [[]])])
    return told_apart(logits[: len(true)], logits[len(true) :])


def support(critic: ArticleCritic, codec: Codec, batch: Batch, samples: Tensor) -> Tensor:
    """[batch, count]: the critic's mean belief in each sample's sentences; 0 if it has none."""
    texts = []
    for item, row in zip(batch.items, samples.tolist(), strict=True):
        source = Source(codec, item)
        texts += [list(map(source.edit, source.sentences_of(ids))) for ids in row]
    beliefs = _logits(critic, codec, [edit for text in texts for edit in text] or [[]]).sigmoid()
    sizes = list(map(len, texts))
    means = [part.sum() / max(len(part), 1) for part in beliefs[: sum(sizes)].split(sizes)]
    return torch.stack(means).view(samples.shape[:2])


def _changes(edit: Edit) -> set[Mark]:
    return {mark for word, mark in edit if is_word(word)} - {Mark.COPIED}


def _logits(critic: ArticleCritic, codec: Codec, edits: Sequence[Edit]) -> Tensor:
    assert isinstance(codec, WordCodec)
    ids, device = codec.vocabulary.ids, critic.embedding.weight.device
    shown = [edit[:_LONGEST] for edit in edits] + [[]] * (-len(edits) % 32)  # few shapes
    words = pad([[ids.get(word, UNKNOWN) for word, _ in edit] for edit in shown])
    marks = pad([[mark for _, mark in edit] for edit in shown])
    return critic.on_edits(words.to(device), marks.to(device))[: len(edits)]
