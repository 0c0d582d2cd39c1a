"""What a format's reader is given."""

from dataclasses import dataclass, field

from prosefold.support.files import decode


@dataclass(frozen=True)
class Source:
    data: bytes
    name: str  # for messages
    notes: list[str] = field(default_factory=list)  # a reader adds what the user should know

    def text(self) -> str:
        return decode(self.data, self.name, self.notes.append)
