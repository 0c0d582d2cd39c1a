"""A comparison's corpus: its test split, and the record that ties its folder to it."""

import json
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from prosefold.corpus.columns import TOPICS, Role
from prosefold.corpus.example import Example
from prosefold.corpus.outputs import write_rows
from prosefold.corpus.splits import TrainingData, hold_out, read_split, read_training_data
from prosefold.corpus.spool import Picked
from prosefold.lab.comparison.result import RESULT_FILE, Comparison
from prosefold.lab.training.corpus import rows_fingerprint, with_all_topics
from prosefold.recipes.model_settings import TopicSettings
from prosefold.support.errors import UserError, check_format
from prosefold.support.files import write_whole

FORMAT = 1
_RECORD_FILE, SPLIT_FOLDER = "corpus.json", "split"


@dataclass(frozen=True)
class Splits:
    rows: Mapping[str, Sequence[Example]]  # by split; one that is not needed is not read
    roles: Sequence[Role]
    made_here: bool = False  # the corpus had no test split

    @classmethod
    def made_of(cls, data: Path, roles: Sequence[Role]) -> Splits:
        """With a tenth of the training rows to test on, the same each time."""
        corpus = read_training_data([data], roles)
        corpus = _with_topics(replace(corpus, training=corpus.given), roles)
        sides = hold_out(corpus.training, list(range(len(corpus.training))), random.Random(1))
        training, test = (Picked(corpus.training, numbers) for numbers in sides)
        return cls({"train": training, "validation": corpus.validation, "test": test}, roles, True)

    @classmethod
    def whole(cls, data: Path, roles: Sequence[Role]) -> Splits:
        """All the rows are for the test."""
        rows = read_split(data, "test", roles)
        return cls({"test": _with_topics(TrainingData(rows, (), 0, rows), roles).training}, roles)

    def claim(self, out: Path) -> None:
        """Ties the folder to this corpus. One that holds work on another is left as it is."""
        record = {split: rows_fingerprint(rows) for split, rows in self.rows.items()}
        if (out / "runs").exists() or (out / RESULT_FILE).exists():
            known = self._record_in(out)
            differs = any(known.get(split, own) != own for split, own in record.items())
            if differs or not (known or self._has_samples_of(out)):
                other = "other data, or on other rows of it"
                raise UserError(f"{out} holds a comparison on {other}; choose another --out")
            record = known | record
        for split, rows in self.rows.items() if self.made_here else ():
            write_rows(out / SPLIT_FOLDER / f"{split}.jsonl", map(self._named, rows))
        write_whole(out / _RECORD_FILE, json.dumps({"format": FORMAT, "rows": record}))

    def _record_in(self, out: Path) -> dict[str, str]:
        if (out / _RECORD_FILE).exists():
            stored = json.loads((out / _RECORD_FILE).read_bytes())
            check_format(stored["format"], FORMAT, out)
            return stored["rows"]
        if not (folder := out / SPLIT_FOLDER).exists():
            return {}
        return {s: rows_fingerprint(read_split(folder, s, self.roles)) for s in self.rows}

    def _has_samples_of(self, out: Path) -> bool:
        """For a folder that an earlier release made, with no record."""
        samples = Comparison.load(out).samples if (out / RESULT_FILE).exists() else []
        return {sample.reference for sample in samples} <= {e.target for e in self.rows["test"]}

    def _named(self, row: Example) -> dict[str, object]:
        source = row.source.split("\n") if self.roles[1].what == TOPICS.what else row.source
        names = (role.names[0] for role in self.roles[1:])
        return {"id": row.id, **dict(zip(names, (source, row.target, row.label), strict=False))}


def _with_topics(corpus: TrainingData, roles: Sequence[Role]) -> TrainingData:
    essays = roles[1].what == TOPICS.what
    return with_all_topics(TopicSettings(), corpus, lambda _: None) if essays else corpus
