"""The options that several commands have."""

from argparse import ArgumentParser
from pathlib import Path


def batch_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--data", type=Path, metavar="PATH", help="rows of inputs: a file, or a folder's test.*")
    add("--out", type=Path, metavar="FILE", help="write rows to a .jsonl, .csv or .tsv file")
    add("--format", choices=["text", "json"], default="text", help="json adds each word's origin")


def search_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--words", type=int, metavar="N", help="write at most N words, and close to it")
    add("--beam", type=int, metavar="N", help="the width of the search; 1 is greedy")
    add("--temperature", type=float, metavar="T", help="above 0, sample instead")
    add("--seed", type=int, default=0, help="one seed gives one text")


def shared_options(parser: ArgumentParser, *columns: str) -> None:
    parser.add_argument("--device", default="auto", help="auto, cpu, cuda, cuda:1, ...")
    for column in columns:
        parser.add_argument(f"--{column}-column", metavar="NAME", help="if it has no usual name")
