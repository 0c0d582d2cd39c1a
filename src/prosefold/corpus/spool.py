"""A list of rows that lies on disk, so that a corpus need not fit in memory."""

import marshal
import struct
import weakref
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Any, overload

from prosefold.support.files import replacing

_IN_MEMORY = 1 << 20  # bytes; a longer spool moves to a temporary file that has no name
_COUNT = struct.Struct("q")


class Spool[T](Sequence[T]):
    """Rows are sequences of strings, numbers and lists; `make` gives each its type back."""

    def __init__(
        self,
        rows: Iterable[Any] = (),
        make: Callable[[Any], T] = tuple,  # type: ignore[assignment]
        file: IO[bytes] | None = None,
    ) -> None:
        """A `file` becomes the spool's own, to be closed with it."""
        self._file = file or SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        self._ends, self._make = array("q", [0]), make
        weakref.finalize(self, self._file.close)
        self.extend(rows)

    def extend(self, rows: Iterable[Any]) -> None:
        for row in rows:
            if self._file.tell() != self._ends[-1]:
                self._file.seek(self._ends[-1])
            self._ends.append(self._ends[-1] + self._file.write(marshal.dumps(tuple(row))))

    def close(self) -> None:
        self._file.close()

    def __len__(self) -> int:
        return len(self._ends) - 1

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> list[T]: ...
    def __getitem__(self, index: int | slice) -> T | list[T]:
        if isinstance(index, slice):
            return [self[number] for number in range(len(self))[index]]
        number = range(len(self))[index]
        self._file.seek(self._ends[number])
        return self._make(
            marshal.loads(self._file.read(self._ends[number + 1] - self._ends[number]))
        )

    def __iter__(self) -> Iterator[T]:
        return map(self.__getitem__, range(len(self)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    @staticmethod
    def save(path: Path, rows: Iterable[Any]) -> None:
        """The rows, then where each ends, then how many there are."""
        with replacing(path) as file:
            spool: Spool[Any] = Spool(rows, file=file)
            file.write(spool._ends.tobytes() + _COUNT.pack(len(spool._ends)))

    @classmethod
    def open(cls, path: Path, make: Callable[[Any], T]) -> Spool[T]:
        spool = cls((), make, path.open("rb"))
        spool._file.seek(-_COUNT.size, 2)
        size = _COUNT.size * _COUNT.unpack(spool._file.read())[0]
        spool._file.seek(-_COUNT.size - size, 2)
        spool._ends = array("q", spool._file.read(size))
        return spool


class Picked[T](Sequence[T]):
    """Some of `rows`, in the order of `numbers`."""

    def __init__(self, rows: Sequence[T], numbers: Sequence[int]) -> None:
        self.rows, self.numbers = rows, numbers

    def __len__(self) -> int:
        return len(self.numbers)

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> list[T]: ...
    def __getitem__(self, index: int | slice) -> T | list[T]:
        if isinstance(index, slice):
            return [self.rows[number] for number in self.numbers[index]]
        return self.rows[self.numbers[index]]
