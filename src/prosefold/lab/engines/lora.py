"""The summarizer and the writer that are LoRA adapters on a pretrained backbone."""

from dataclasses import replace

import torch

from prosefold.corpus.example import Example
from prosefold.documents.document import Document
from prosefold.lab.backbones.codecs import PromptCodec, Seq2SeqCodec
from prosefold.lab.backbones.writer import TopicEncoding
from prosefold.lab.codecs.batch import Batch
from prosefold.lab.engines.essay_decoding import most_typical, prepared
from prosefold.lab.engines.tracing import find_topic, tidy, traced_essay, traced_summary
from prosefold.lab.engines.trainable import Trainable
from prosefold.lab.layers.contract import Generator
from prosefold.lab.search.lengths import Lengths
from prosefold.lab.search.loop import search
from prosefold.lab.search.rules import Never, rules_for
from prosefold.lab.search.strategies import strategy_for
from prosefold.recipes.schema import SearchSettings
from prosefold.summarize.summarizer import Request
from prosefold.summarize.summary import Summary
from prosefold.write.essay import Essay
from prosefold.write.writer import Brief


class LoraSummarizer(Trainable[Generator]):
    least_lengths = (0.3, 0.0, 0.5)
    batch_size = 8
    counts_sentences = suits_workers = False

    @torch.inference_mode()
    def summarize(self, documents: list[Document], request: Request) -> list[Summary]:
        texts = [document.text for document in documents]
        generator, codec, settings = self.generator, self.generator.codec, request.search
        assert isinstance(codec, Seq2SeqCodec)
        batch = Batch.of([codec.encode(Example("", text)) for text in texts], generator.device)
        lengths = Lengths(max(1, settings.min_tokens), settings.max_tokens)
        if request.words:
            available = codec.word_counts(batch.source.numpy(force=True)).sum(1)
            lengths = Lengths.of_words(request.words, available * 2 // 3)
        strategy = strategy_for(settings, [request.seed] * len(texts))
        rules = rules_for(settings, codec.joins_word)
        found = search(generator, generator.encode(batch), strategy, lengths, rules)
        summaries = []
        for text, (best, *_) in zip(texts, found, strict=True):
            opening = codec.backbone.opening(text, codec.window)
            note = f"this model reads only the first {codec.window} tokens of an article"
            sentences = tidy(codec.text(best.tokens), request.words, best.complete)
            summaries.append(traced_summary(opening, sentences, [note] * (opening != text)))
        return summaries


class LoraWriter(Trainable[Generator]):
    knows_sentiments = False
    least_lengths = (0.1,)  # a beam favours short sentences
    most_paths = 64

    @torch.inference_mode()
    def write(
        self, briefs: list[Brief], settings: SearchSettings, words: int | None
    ) -> list[Essay]:
        generator, codec = self.generator, self.generator.codec
        assert isinstance(codec, PromptCodec)
        _, encoding, lengths = prepared(generator, briefs, settings, words)
        assert isinstance(encoding, TopicEncoding)
        if settings.steering:  # which finds the story's end, so it needs no least length
            lengths = replace(lengths, least=1)
        strategy = strategy_for(settings, [brief.seed for brief in briefs])
        rules = rules_for(settings, codec.joins_word)
        rules.append(Never(codec.special_ids))
        found = search(generator, encoding.steered(settings.steering), strategy, lengths, rules)
        essays = []
        for brief, row in zip(briefs, found, strict=True):
            row = row if settings.temperature else row[:1]
            texts = [tidy(codec.text(text.tokens), words, text.complete) for text in row]
            used = [
                sum(bool(find_topic(t, " ".join(text))) for t in brief.topics) for text in texts
            ]
            best = most_typical([text.tokens for text in row], used, generator.size)
            essay = traced_essay(brief.topics, texts[best])
            if words and 2 * len(essay.words) < words:
                note = "this model's stories end sooner than that; essayist writes up to 400 words"
                essay = replace(essay, notes=(*essay.notes, note))
            essays.append(essay)
        return essays
