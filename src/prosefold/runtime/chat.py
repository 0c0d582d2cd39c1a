"""An instruction model's tokenizer, and the frame that its chat template puts round a request."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from tokenizers import Tokenizer

from prosefold.support.errors import UserError

_SYSTEM, _USER = "\0system\0", "\0user\0"


def chat_frame(folder: Path, name: str) -> list[str]:
    """What stands before the system's words, between those and the user's, and after them."""
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    config = json.loads((folder / "tokenizer_config.json").read_bytes())
    own = folder / "chat_template.jinja"
    template = own.read_text("utf-8") if own.exists() else config.get("chat_template")
    if isinstance(template, list):
        template = {each["name"]: each["template"] for each in template}.get("default")
    if not template:
        raise UserError(f"{name} has no chat template; choose an instruction model")
    marks = {key: config.get(key) or "" for key in ("bos_token", "eos_token")}
    sandbox = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    text = sandbox.from_string(template).render(
        messages=[{"role": "system", "content": _SYSTEM}, {"role": "user", "content": _USER}],
        add_generation_prompt=True,
        enable_thinking=False,
        **{key: mark["content"] if isinstance(mark, dict) else mark for key, mark in marks.items()},
    )
    *before, between, after = re.split(f"{_SYSTEM}|{_USER}", text)
    return ["".join(before), between, after]  # a template may leave the system's words out


class Chat:
    def __init__(self, path: Path, frame: Sequence[str]) -> None:
        self._tokenizer = Tokenizer.from_file(str(path))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._frame = list(map(self.tokens, frame))
        self._tokenizer.encode_special_tokens = True  # from here on, their spellings are only text
        self.special = frozenset(self._tokenizer.get_added_tokens_decoder())
        self.size: int = self._tokenizer.get_vocab_size()

    def prompt(self, system: str, user: str) -> list[int]:
        before, between, after = self._frame
        return [*before, *self.tokens(system), *between, *self.tokens(user), *after]

    def tokens(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False).ids

    def continuation(self, text: str) -> list[int]:
        """The tokens of `text` where it follows other text: some tokenizers pad a text's start."""
        anchor, both = self.tokens("1"), self.tokens(f"1{text}")
        return both[len(anchor) :] if both[: len(anchor)] == anchor else self.tokens(text)

    def text(self, tokens: Sequence[int]) -> str:
        return self._tokenizer.decode(tokens, skip_special_tokens=False)
