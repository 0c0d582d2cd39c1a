"""People's blind ratings of a comparison's outputs, in a file that only grows."""

import hashlib
import json
import os
import random
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from statistics import fmean
from typing import Any

import regex

from prosefold.lab.comparison.result import Comparison, Sample
from prosefold.metrics.agreement import krippendorff_alpha
from prosefold.support.errors import UserError, check_format
from prosefold.support.locks import take_lock
from prosefold.text.words import is_split_chinese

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
_LONE_STOP = regex.compile(r" [.!?](?: |$)")
_OPENING_LETTER = regex.compile(r"""(?<=(?:^| [.!?] )(?:["“] )*)\p{Ll}|(?<!\S)i(?!\S)""")
_TOKENISERS_SPACE = regex.compile(r" (?=(?:[.,;:!?%)]+|n't|'(?:s|re|ve|ll|d|m))(?: |$))|(?<=[($]) ")
_SPACE_IN_CHINESE = regex.compile(r"(?<![A-Za-z0-9]) | (?![A-Za-z0-9])")

Record = dict[str, Any]


class Conflict(UserError):
    """A save would replace a rating that its sender has not seen."""


@dataclass
class Output:
    """One text for one input. Systems that wrote the same text share its rating."""

    text: str
    systems: list[str] = field(default_factory=list)


@dataclass
class Item:
    """What a rater is asked once: the outputs for one input that look alike."""

    sample: Sample
    shown: str
    nearest: list[str]  # the training essays beside it; none of them is an output for this input
    copied: bool  # it is a training essay itself
    outputs: dict[str, Output] = field(default_factory=dict)  # by their keys in the file

    @property
    def key(self) -> str:
        return next(iter(self.outputs))


class Ratings:
    def __init__(self, comparison: Comparison, path: Path) -> None:
        self.task, self.criteria, self.path = comparison.task, CRITERIA[comparison.task], path
        by_source: dict[str, dict[str, Item]] = defaultdict(dict)
        for sample in comparison.samples:
            self._gather(sample, by_source[sample.source])
        self.groups = [list(items.values()) for items in by_source.values()]
        self.items = {key: item for group in self.groups for item in group for key in item.outputs}
        self.given: dict[tuple[str, str], Record] = {}  # by the name as it was typed, and output
        self.latest: dict[tuple[str, str], Record] = {}  # by person and output
        self.saves: Counter[tuple[str, str]] = Counter()  # likewise
        self.names: dict[str, str] = {}  # each person's first spelling
        for record in _records(path):
            self._remember(record)

    def _gather(self, sample: Sample, items: dict[str, Item]) -> None:
        show = as_prose if self.task == "essay" else str
        training = list(map(show, sample.nearest))
        written = {_look(show(text)) for text in sample.outputs.values()}
        nearest = [essay for essay in training if _look(essay) not in written]
        for system, text in sample.outputs.items():
            look = _look(show(text))
            copied = look in map(_look, training)
            item = items.setdefault(look, Item(sample, show(text), nearest, copied))
            key = hashlib.sha256(json.dumps([sample.source, text]).encode()).hexdigest()[:20]
            item.outputs.setdefault(key, Output(text)).systems.append(system)

    def _remember(self, record: Record) -> None:
        person, key = _person(record["rater"]), record["item"]
        self.names.setdefault(person, record["rater"])
        self.given[record["rater"], key] = self.latest[person, key] = record
        self.saves[person, key] += 1

    def _scores(self, person: str, item: Item) -> dict[str, int] | None:
        """None unless each of the item's outputs has a rating."""
        rated = all((person, key) in self.latest for key in item.outputs)
        return self.latest[person, item.key]["scores"] if rated else None

    def show(self, rater: str, position: int | None = None) -> dict[str, Any]:
        """The item at `position` in this rater's order, or else the first that they have not rated.

        All raters meet the inputs in one order, so that their ratings overlap.
        """
        person = _person(rater)
        chance = random.Random(person)
        order = [item for group in self.groups for item in chance.sample(group, len(group))]
        left = [at for at, item in enumerate(order) if not self._scores(person, item)]
        if position is None or position >= len(order):
            position = left[0] if left else len(order)
        progress = {
            "rater": self.names.get(person, rater), "task": self.task, "criteria": self.criteria,
            "done": len(order) - len(left), "total": len(order), "position": position,
        }  # fmt: skip
        if position == len(order):
            return progress | {"item": None}
        item = order[position]
        return progress | {
            "item": item.key, "source": item.sample.source, "text": item.shown,
            "nearest": item.nearest, "scores": self._scores(person, item),
            "saves": self.saves[person, item.key],
        }  # fmt: skip

    def add(self, rater: str, key: str, scores: Mapping[str, int], saves: int = 0) -> None:
        """Saves or corrects a rating. `saves` is the count that came with the item."""
        if key not in self.items or scores.keys() != self.criteria.keys():
            raise UserError(f"rate an item that was shown, on each of: {', '.join(self.criteria)}")
        person, item = _person(rater), self.items[key]
        if self._scores(person, item) == scores:
            return
        if saves != self.saves[person, item.key]:
            raise Conflict("you rated this in another tab meanwhile; check the scores, then save")
        records = [
            {
                "format": FORMAT, "rater": self.names.get(person, rater), "item": key,
                "input": item.sample.id, "systems": output.systems, "text": output.text,
                "scores": dict(scores), "copied": item.copied,
                "time": datetime.now(UTC).isoformat(timespec="seconds"),
            }
            for key, output in item.outputs.items()
        ]  # fmt: skip
        with self.path.open("ab") as file:  # a line that was cut short must not spoil these
            file.write("".join(f"\n{json.dumps(record)}" for record in records).encode())
            file.flush()
            os.fsync(file.fileno())
        for record in records:
            self._remember(record)

    @property
    def columns(self) -> list[str]:
        return ["rater", "system", "input", *self.criteria, "text", "time", "current", "copied"]

    def rows(self) -> Iterator[dict[str, object]]:
        """Every rating, even of outputs that a later comparison has replaced."""
        for (rater, key), record in self.given.items():
            item = self.items.get(key)
            current = item is not None and self.latest[_person(rater), key] is record
            scores = [record["scores"].get(name) for name in self.criteria]
            rest = record["text"], record["time"], current, record.get("copied", False)
            for system in item.outputs[key].systems if item else record["systems"]:
                cells = [rater, system, record["input"], *scores, *rest]
                yield dict(zip(self.columns, cells, strict=True))

    def means(self) -> Iterator[dict[str, object]]:
        """A row for each system that has ratings, then one for Krippendorff's alpha."""
        by_system: dict[str, list[dict[str, int]]] = defaultdict(list)
        by_item: dict[str, dict[str, dict[str, int]]] = defaultdict(dict)
        for (person, key), record in self.latest.items():
            if item := self.items.get(key):
                by_item[item.key][person] = scores = record["scores"]
                if record.get("copied"):  # its rater was not shown the essay that it copies
                    scores = scores | {"novelty": 1}
                for system in item.outputs[key].systems:
                    by_system[system].append(scores)
        for system, given in by_system.items():
            means = {name: fmean(scores[name] for scores in given) for name in self.criteria}
            yield {"system": system, "ratings": len(given), **means}
        shared = [list(by_person.values()) for by_person in by_item.values() if len(by_person) > 1]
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


def as_prose(essay: str) -> str:
    """The essay as it is, unless it is tokenised, which would tell a corpus's from a model's.

    Then the tokeniser's spaces go, and sentences get their capitals. Nothing else changes.
    """
    if is_split_chinese(essay) and " " in essay.strip():
        return _SPACE_IN_CHINESE.sub("", essay)
    if essay == essay.lower() and _LONE_STOP.search(essay):
        return _TOKENISERS_SPACE.sub("", _OPENING_LETTER.sub(lambda at: at[0].title(), essay))
    return essay


def _look(text: str) -> str:
    """Alike for texts that a reader cannot tell apart."""
    return unicodedata.normalize("NFC", " ".join(text.split()))


def _person(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _records(path: Path) -> Iterator[Record]:
    for line in path.read_bytes().splitlines() if path.exists() else ():
        try:
            record = json.loads(line)
        except ValueError:
            continue  # cut short by a crash, so its rater was never told that it was saved
        check_format(record["format"], FORMAT, path)
        yield record
