"""A pretrained model as its publisher left it, run by transformers' own search."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from prosefold.documents.document import Document
from prosefold.lab.backbones.loading import Backbone, BeamCache
from prosefold.lab.engines.tracing import tidy, traced_essay, traced_summary
from prosefold.lab.layers.products import fixed_weights
from prosefold.recipes.model_settings import Task
from prosefold.recipes.schema import SearchSettings
from prosefold.summarize.summarizer import Request
from prosefold.summarize.summary import Summary
from prosefold.support.errors import UserError
from prosefold.write.essay import Essay
from prosefold.write.writer import Brief

_NEW_TOKENS = 160  # where the publisher sets no length
_ROOM_FOR_ASKING = 64  # tokens
_TOGETHER = 4  # articles; their beams' caches are large
_SAMPLING = threading.Lock()  # transformers draws from the process's one generator


class _Hub:
    task: Task

    def __init__(self, backbone: Backbone, device: torch.device) -> None:
        self.backbone, self.device = backbone, device
        self.network = backbone.network().to(device)
        tokenizer = backbone.tokenizer
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        tokenizer.padding_side = "right" if backbone.is_seq2seq else "left"
        self.advice = backbone.for_summaries if self.task == "summary" else {}
        self.prefix = self.advice.pop("prefix", "")
        own = self.network.generation_config
        self.search = SearchSettings(
            beam=self.advice.get("num_beams") or own.num_beams or 1,
            temperature=(own.temperature or 1) if own.do_sample else 0,
        )

    @property
    def weights(self) -> int:
        return self.network.num_parameters()

    def save(self, folder: Path) -> None:
        raise UserError("a pretrained model has no folder of prosefold's; open it by its name")

    def _answers(
        self, prompts: Sequence[str], settings: SearchSettings, words: int | None, seeds: list[int]
    ) -> list[list[str]]:
        """The sentences of each prompt's answer."""
        if not settings.temperature:
            return self._generate(prompts, words, num_beams=settings.beam, do_sample=False)
        answers = []
        for prompt, seed in zip(prompts, seeds, strict=True):  # transformers has one seed a batch
            with _SAMPLING, torch.random.fork_rng():
                torch.manual_seed(seed % 2**63)
                options = {"do_sample": True, "temperature": float(settings.temperature)}
                answers += self._generate([prompt], words, num_beams=1, **options)
        return answers

    def _generate(self, prompts: Sequence[str], words: int | None, **own: Any) -> list[list[str]]:
        network, backbone = self.network, self.backbone
        tokenizer, seq2seq = backbone.tokenizer, backbone.is_seq2seq
        chats = not seq2seq and bool(tokenizer.chat_template)
        if chats:
            turns = [[{"role": "user", "content": prompt}] for prompt in prompts]
            prompts = tokenizer.apply_chat_template(
                turns, tokenize=False, add_generation_prompt=True
            )
        inputs = backbone.tokenize(
            list(prompts), add_special_tokens=not chats, padding=True, truncation=True,
            max_length=backbone.window, return_tensors="pt", return_token_type_ids=False,
        ).to(self.device)  # fmt: skip
        publishers, read = network.generation_config, 1 if seq2seq else inputs.input_ids.shape[1]
        options = self.advice | own | {"pad_token_id": tokenizer.pad_token_id}
        longest = seq2seq and (options.get("max_length") or publishers.max_length)
        new = 2 * words if words else longest - 1 if longest else _NEW_TOKENS
        new = max(1, min(new, backbone.window - read))
        options |= {"max_length": read + new, "max_new_tokens": None}
        if words:
            options["min_length"] = 0
        if seq2seq:
            options["cache"] = BeamCache.empty()
        with torch.inference_mode(), fixed_weights():
            rows = network.generate(**inputs, **options)[:, read:].tolist()
        texts = tokenizer.batch_decode(rows, skip_special_tokens=True)
        ends = {tokenizer.eos_token_id, *np.ravel(publishers.eos_token_id)}
        # BART forces an end mark into the last place, so one there does not count.
        ended = (not ends.isdisjoint(row[: new - 1]) for row in rows)
        return [tidy(text, words, whole) for text, whole in zip(texts, ended, strict=True)]


class HubSummarizer(_Hub):
    task = "summary"
    batch_size = 32
    counts_sentences = suits_workers = False

    def summarize(self, documents: list[Document], request: Request) -> list[Summary]:
        texts = [document.text for document in documents]
        backbone, summaries = self.backbone, {}
        room = backbone.window - (0 if backbone.is_seq2seq else _NEW_TOKENS + _ROOM_FOR_ASKING)
        by_length = sorted(range(len(texts)), key=lambda index: len(texts[index]))
        for start in range(0, len(texts), _TOGETHER):
            group = by_length[start : start + _TOGETHER]
            openings = [backbone.opening(texts[index], max(room, 1)) for index in group]
            prompts = list(map(self._prompt, openings))
            seeds = [request.seed] * len(group)
            answers = self._answers(prompts, request.search, request.words, seeds)
            for index, opening, answer in zip(group, openings, answers, strict=True):
                cut = len(opening) < len(texts[index])
                notes = [f"this model reads only the first {room} tokens of an article"] * cut
                summaries[index] = traced_summary(opening, answer, notes)
        return [summaries[index] for index in range(len(texts))]

    def _prompt(self, article: str) -> str:
        if self.backbone.is_seq2seq:
            return self.prefix + article
        return f"{article}\n\nSummarize the article above in three sentences.\n"


class HubWriter(_Hub):
    task = "essay"
    knows_sentiments = False
    most_paths = 16

    def write(
        self, briefs: list[Brief], settings: SearchSettings, words: int | None
    ) -> list[Essay]:
        prompts = [
            f"Write one short paragraph that uses all of these words: {', '.join(brief.topics)}.\n"
            for brief in briefs
        ]
        if max(map(len, self.backbone.tokenize(prompts).input_ids)) >= self.backbone.window:
            raise UserError("these topics are more than the model can read; give fewer")
        answers = self._answers(prompts, settings, words, [brief.seed for brief in briefs])
        return [traced_essay(b.topics, answer) for b, answer in zip(briefs, answers, strict=True)]
