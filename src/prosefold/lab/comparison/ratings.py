"""People's blind ratings of a comparison's outputs, in a file that only grows."""

import hashlib
import json
import os
import random
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from statistics import fmean
from typing import Any

from prosefold.lab.comparison.result import Comparison, Sample
from prosefold.metrics.agreement import krippendorff_alpha
from prosefold.support.errors import UserError, check_format
from prosefold.support.locks import take_lock
from prosefold.text.paragraph import write_paragraph
from prosefold.text.prose import text_of
from prosefold.text.vocabulary import Vocabulary
from prosefold.text.words import split_words

FORMAT = 1
CRITERIA = {
    "summary": {"readability": "How easy is it to read and to follow?"},
    "essay": {
        "topic consistency": "How well does it keep to all the topics?",
        "novelty": "How unlike the nearest training essays is it?",
        "diversity": "How varied are its words and sentences?",
        "fluency": "How natural and grammatical is it?",
    },
}


@dataclass(frozen=True)
class Item:
    """One text for one input. Systems that wrote the same text share its rating."""

    sample: Sample
    text: str
    systems: list[str]


class Ratings:
    def __init__(self, comparison: Comparison, path: Path) -> None:
        self.task, self.criteria, self.path = comparison.task, CRITERIA[comparison.task], path
        self.items: dict[str, Item] = {}
        self.groups: list[list[str]] = []  # each input's items
        for sample in comparison.samples:
            self.groups.append([])
            for system, text in sample.outputs.items():
                key = hashlib.sha256(json.dumps([sample.source, text]).encode()).hexdigest()[:20]
                if key not in self.items:
                    self.items[key] = Item(sample, text, [])
                    self.groups[-1].append(key)
                self.items[key].systems.append(system)
        self.given = {(record["rater"], record["item"]): record for record in _records(path)}

    def next_for(self, rater: str) -> dict[str, Any]:
        """All raters meet the inputs in one order, so that their ratings overlap."""
        chance = random.Random(rater)
        order = [key for group in self.groups for key in chance.sample(group, len(group))]
        left = [key for key in order if (rater, key) not in self.given]
        progress = {"done": len(order) - len(left), "total": len(order), "criteria": self.criteria}
        if not left:
            return progress | {"item": None}
        item = self.items[left[0]]
        shown = _one_style if self.task == "essay" else str
        return progress | {
            "item": left[0],
            "task": self.task,
            "source": item.sample.source,
            "text": shown(item.text),
            "nearest": list(map(shown, item.sample.nearest)),
        }

    def add(self, rater: str, key: str, scores: Mapping[str, int]) -> None:
        """A later rating of the same item replaces the earlier."""
        if key not in self.items or scores.keys() != self.criteria.keys():
            raise UserError(f"rate an item that was shown, on each of: {', '.join(self.criteria)}")
        item = self.items[key]
        record = {
            "format": FORMAT, "rater": rater, "item": key, "input": item.sample.id,
            "systems": item.systems, "text": item.text, "scores": dict(scores),
            "time": datetime.now(UTC).isoformat(timespec="seconds"),
        }  # fmt: skip
        with self.path.open("ab") as file:  # a line that was cut short must not spoil this one
            file.write(f"\n{json.dumps(record)}".encode())
            file.flush()
            os.fsync(file.fileno())
        self.given[rater, key] = record

    def rows(self) -> Iterator[dict[str, object]]:
        """Every rating, even of outputs that a later comparison has replaced."""
        for (rater, key), record in self.given.items():
            current = key in self.items
            for system in self.items[key].systems if current else record["systems"]:
                about = {"rater": rater, "system": system, "input": record["input"]}
                scores = {name: record["scores"].get(name) for name in self.criteria}
                yield (
                    about
                    | scores
                    | {"text": record["text"], "time": record["time"], "current": current}
                )

    def means(self) -> Iterator[dict[str, object]]:
        """A row for each system that has ratings, then one for Krippendorff's alpha."""
        by_system: dict[str, list[dict[str, int]]] = defaultdict(list)
        by_item: dict[str, list[dict[str, int]]] = defaultdict(list)
        for (_, key), record in self.given.items():
            if key in self.items:
                by_item[key].append(record["scores"])
                for system in self.items[key].systems:
                    by_system[system].append(record["scores"])
        for system, given in by_system.items():
            means = {name: fmean(scores[name] for scores in given) for name in self.criteria}
            yield {"system": system, "ratings": len(given), **means}
        shared = [given for given in by_item.values() if len(given) > 1]
        alphas = {
            n: krippendorff_alpha([s[n] for s in given] for given in shared) for n in self.criteria
        }
        yield {
            "system": "agreement (Krippendorff's alpha)",
            "ratings": sum(map(len, shared)),
            **alphas,
        }


@contextmanager
def open_ratings(folder: Path) -> Iterator[Ratings]:
    comparison = Comparison.load(folder)
    refusal = f"another server is taking ratings for {folder}; use that one"
    with take_lock(folder / ".ratings.lock", refusal):
        yield Ratings(comparison, folder / "ratings.jsonl")


def _records(path: Path) -> Iterator[dict[str, Any]]:
    for line in path.read_bytes().splitlines() if path.exists() else ():
        try:
            record = json.loads(line)
        except ValueError:
            continue  # cut short by a crash, so its rater was never told that it was saved
        check_format(record["format"], FORMAT, path)
        yield record


def _one_style(essay: str) -> str:
    """Capitals and spacing would tell a corpus's essay from a model's."""
    return text_of(list(write_paragraph(split_words(essay).keys, {"i": "I"}, Vocabulary([]))))
