"""Scoring a model on held-out rows, and choosing its search settings by that score."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from prosefold.corpus.example import Example
from prosefold.corpus.topics import topics_of
from prosefold.lab.engines.opening import model_of
from prosefold.lab.engines.trainable import Trainable
from prosefold.lab.engines.word_writer import WordWriter
from prosefold.metrics.copying import ngrams
from prosefold.metrics.essay_figures import Text
from prosefold.metrics.essays import EssayScorer
from prosefold.metrics.rouge import Rouge
from prosefold.summarize.summarizer import Summarizer
from prosefold.text.words import is_word, split_words
from prosefold.write.writer import Writer, briefs_for


def validate(engine: Trainable[Any], examples: Sequence[Example]) -> dict[str, float]:
    """Figures for the log. The higher `score` is, the better the model."""
    model = model_of(engine)
    if isinstance(model, Writer):
        return _of_essays(model, engine.generator.codec, examples)
    return _of_summaries(model, examples)


def tune(
    engine: Trainable[Any],
    examples: Sequence[Example],
    best: dict[str, float],
    has_time: Callable[[], bool],
) -> dict[str, float]:
    """After training: keeps the search settings that validate best, and gives their figures.

    `best` are the figures under the present settings. A trial starts only if it `has_time`.
    """
    search, choices = engine.config.search, []
    if search.opening_bonus:
        choices.append(("opening_bonus", 0))
    if search.fit_lengths:
        lengths = np.quantile(engine.target_lengths(examples), engine.least_lengths[1:])
        lengths = lengths.clip(engine.config.recipe.search.min_tokens, search.max_tokens)
        others = set(lengths.astype(int).tolist()) - {search.min_tokens}
        choices += [("min_tokens", least) for least in sorted(others)]
    for name, value in choices:
        if not has_time():
            break
        before = engine.config
        engine.change_search(**{name: value})
        figures = validate(engine, examples)
        if figures["score"] > best["score"] + engine.clear_gain:
            best = figures
        else:
            engine.config = before
    return best


def _of_summaries(model: Summarizer, examples: Sequence[Example]) -> dict[str, float]:
    outputs = [str(summary) for summary in model.stream(e.source for e in examples)]
    references = [example.target for example in examples]
    rouge = Rouge.suited_to(references)
    means = rouge.score(outputs, references).mean(0)
    words = [list(filter(is_word, split_words(output).keys)) for output in outputs]
    triples = [ngrams(keys, 3) for keys in words]
    repeated = sum(len(t) - len(set(t)) for t in triples) / max(sum(map(len, triples)), 1)
    return {
        **dict(zip(rouge.names, means.tolist(), strict=True)),
        "words": float(np.mean([len(keys) for keys in words])),
        "repeats": 100 * repeated,
        "distinct": 100 * len(set(outputs)) / len(outputs),
        "score": float(means.mean()),
    }


def _of_essays(model: Writer, codec: Any, examples: Sequence[Example]) -> dict[str, float]:
    """The student's figures decide: the teacher has seen the essay that it is to write."""
    scorer = EssayScorer(examples)

    def written(rows: Iterable[Example]) -> list[Text]:
        essays = model.follow(briefs_for((row._replace(label="") for row in rows), 0))
        return [scorer.split(essay.text) for essay in essays]

    def figures(outputs: list[Text]) -> dict[str, float]:
        return {"bleu": float(np.mean(scorer.bleus(outputs))), **scorer.pooled(outputs)}

    outputs = written(example._replace(target="") for example in examples)
    student = figures(outputs) | {"distinct": 100 * len(set(map(tuple, outputs))) / len(outputs)}
    if codec.settings.hops:
        nodes = [codec.graph_words(topics_of(example.source)) for example in examples]
        student["nodes_used"] = share_used(nodes, outputs)
        student["nodes_in_references"] = share_used(nodes, scorer.references)
    if isinstance(model.engine, WordWriter) and model.engine.has_teacher:
        teacher = figures(written(examples))
        student |= {f"teacher_{name}": teacher[name] for name in ("bleu", "dist2")}
    return student | {"score": student["bleu"] + 0.05 * student["dist2"]}


def share_used(nodes: Sequence[list[str]], essays: Sequence[Text]) -> float:
    """The percentage of all the subgraphs' `nodes` that stand in their own essay."""
    used = [node in essay for own, essay in zip(nodes, essays, strict=True) for node in own]
    return 100 * sum(used) / max(len(used), 1)
