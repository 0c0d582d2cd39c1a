"""Which files a command reads when it is given a folder, and which rows training holds out."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import regex

from prosefold.corpus.columns import Role
from prosefold.corpus.example import Example
from prosefold.corpus.reading import PIPE, READERS, format_of, read_examples
from prosefold.corpus.spool import Picked, Spool
from prosefold.support.errors import UserError
from prosefold.support.files import in_natural_order
from prosefold.support.notes import note, some_of

# A split's name, then perhaps a shard's number: train.csv, val_003.bin, test-00000-of-00002.parquet
_SPLITS = {
    split: regex.compile(rf"(?:{names})(?:[-_]\d[\w-]*)?(?:\..*)?", regex.IGNORECASE)
    for split, names in {
        "train": "train|training",
        "validation": "validation|valid|val|dev",
        "test": "test",
    }.items()
}
_MOST_HELD_OUT = 1000


@dataclass(frozen=True)
class TrainingData:
    """Both sides are shuffled, so their first rows are a fair sample."""

    training: Sequence[Example]
    validation: Sequence[Example]
    skipped: int  # rows with a blank side
    given: Sequence[Example]  # `training`, with any rows that validation has too


def read_split(path: Path, split: str, roles: Sequence[Role]) -> Spool[Example]:
    return read_examples(in_natural_order(split_files(path, split)), roles)


def split_files(path: Path, split: str) -> list[Path]:
    """A file, a folder's `split`, or all of a folder that is not divided into splits."""
    divided = _is_divided(path)
    files = named_files(path, split) if divided else _data_files(path)
    if not files:
        raise UserError(
            f"{path} has no {split} data; add a file such as {split}.csv, or name a file"
        )
    if path.is_dir():
        parts = [entry for entry in path.iterdir() if divided and _is_named(entry, split)]
        unread = [e for e in _subfolders(path) if not any(_is_named(e, s) for s in _SPLITS)]
        unread += [folder for part in filter(Path.is_dir, parts) for folder in _subfolders(part)]
        if divided:
            loose = _readable(sorted(path.iterdir()))
            unread += [e for e in loose if not any(_is_named(e, s) for s in _SPLITS)]
        if unread:
            note(f"{path}: not read: {some_of([entry.relative_to(path) for entry in unread])}")
    return files


def read_training_data(paths: Sequence[Path], roles: Sequence[Role]) -> TrainingData:
    """Joins corpora. One with no validation rows gives up a tenth of its own. Never reads test."""
    kept = Spool((), Example._make)
    training: list[int] = []
    validation: list[int] = []
    skipped, shuffler = 0, random.Random(0)
    for path in paths:
        sides = []
        for files in training_files(path):
            rows, before = read_examples(files, roles), len(kept)
            kept.extend(e for e in rows if e.target and (e.source or not roles[1].required))
            sides.append(list(range(before, len(kept))))
            skipped += len(rows) - len(sides[-1])
        whole, held = sides if sides[1] else hold_out(kept, sides[0], shuffler)
        if not whole:
            raise UserError(f"{path} has too few rows with both sides filled; it needs 2 or more")
        training += whole
        validation += held
    shuffler.shuffle(training)
    shuffler.shuffle(validation)
    given, held_out = Picked(kept, training), Picked(kept, validation)
    marks = set(map(_mark, held_out))
    unseen = [
        number for number, row in zip(training, given, strict=True) if _mark(row) not in marks
    ]
    if not unseen:
        note("every training row is also in validation, whose scores then show only memory")
    elif len(unseen) < len(training):
        note(f"{len(training) - len(unseen):,} rows are also in validation, and are not trained on")
    return TrainingData(Picked(kept, unseen or training), held_out, skipped, given)


def training_files(path: Path) -> tuple[list[Path], list[Path]]:
    """Those to train on, and those to validate on."""
    return split_files(path, "train"), named_files(path, "validation")


def hold_out(
    rows: Sequence[Example], numbers: list[int], shuffler: random.Random
) -> list[list[int]]:
    """Rows with the same text stay on one side, or validation would reward memorising."""
    marks = list(map(_mark, Picked(rows, numbers)))
    distinct = list(dict.fromkeys(marks))
    held = set(shuffler.sample(distinct, min(-(-len(distinct) // 10), _MOST_HELD_OUT)))
    pairs = list(zip(numbers, marks, strict=True))
    return [[number for number, mark in pairs if (mark in held) == side] for side in (False, True)]


def _mark(row: Example) -> int:
    return hash(max(row.source, row.target, key=len))


def _is_named(entry: Path, split: str) -> bool:
    """A story is one row, whatever its name."""
    return bool(_SPLITS[split].fullmatch(entry.name)) and format_of(entry) != ".story"


def _subfolders(folder: Path) -> list[Path]:
    return sorted(entry for entry in folder.iterdir() if entry.is_dir() and entry.name[0] != ".")


def _is_divided(path: Path) -> bool:
    return any(named_files(path, split) for split in _SPLITS)


def named_files(folder: Path, split: str) -> list[Path]:
    """The folder's files for one split, which may be none."""
    entries = sorted(folder.iterdir()) if folder.is_dir() else []
    named = [entry for entry in entries if _is_named(entry, split)]
    files = [file for entry in named if entry.is_dir() for file in _data_files(entry)]
    return _of_one_format(files + _readable(named), folder)


def _data_files(path: Path) -> list[Path]:
    if path != PIPE and not path.exists():
        raise UserError(f"{path} does not exist; check the path")
    return _of_one_format(_readable(sorted(path.iterdir())), path) if path.is_dir() else [path]


def _readable(entries: list[Path]) -> list[Path]:
    """A .target file is read with its .source. Hidden files and Excel's lock files are no data."""
    known = READERS.keys() - {".target"}
    return [e for e in entries if format_of(e) in known and e.is_file() and e.name[0] not in ".~"]


def _of_one_format(files: list[Path], folder: Path) -> list[Path]:
    """Files of several formats are probably the same rows twice."""
    by_ending = {(format_of(file), file.suffix.lower()): file.name for file in files}
    if len(by_ending) > 1:
        names = " and ".join(list(by_ending.values())[:2])
        raise UserError(f"{folder} holds both {names}; name the file to read, or move one away")
    return files
