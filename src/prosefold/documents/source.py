"""What a format's reader is given."""

from dataclasses import dataclass, field

from prosefold.support.errors import UserError
from prosefold.support.files import decode
from prosefold.support.limits import MOST_ARTICLE_BYTES, MOST_CHARACTERS


@dataclass(frozen=True)
class Source:
    data: bytes
    name: str  # for messages
    notes: list[str] = field(default_factory=list)  # a reader adds what the user should know

    def text(self, most_bytes: int = MOST_ARTICLE_BYTES) -> str:
        self.check_bytes(most_bytes)
        return decode(self.data, self.name, self.notes.append)

    def check_bytes(self, most: int) -> None:
        if len(self.data) > most:
            raise UserError(f"{self.name} is over {most:,} bytes; split it up")

    def check_characters(self, count: int) -> None:
        if count > MOST_CHARACTERS:
            raise UserError(f"{self.name} is over {MOST_CHARACTERS:,} characters; split it up")

    def damaged(self, what: str) -> UserError:
        return UserError(f"{self.name} is damaged, or is no {what}; copy or save it again")

    def locked(self) -> UserError:
        return UserError(f"{self.name} is locked with a password; save a copy without one")
