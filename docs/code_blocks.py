"""The fenced examples of a page, for the tests and the pictures to follow as a reader would."""

import dataclasses
import re
import shlex
from pathlib import Path

DOCS = Path(__file__).resolve().parent
_FILE_NAME = re.compile(r"(?:#|//) ([\w/-]+\.\w+)(, continued)?\n")


@dataclasses.dataclass(frozen=True)
class Block:
    language: str
    text: str

    def save(self) -> None:
        """Writes the file that a comment on the first line names, if there is one."""
        if named := _FILE_NAME.match(self.text):
            with open(named[1], "a" if named[2] else "w", encoding="utf-8") as file:
                file.write(self.text)

    def commands(self) -> list[list[str]]:
        lines = self.text.splitlines() if self.language == "sh" else []
        return [shlex.split(line, comments=True) for line in lines]


def blocks(page: str | Path, language: str = r"\w+") -> list[Block]:
    text = (DOCS / page).read_text(encoding="utf-8")
    return [Block(*found) for found in re.findall(rf"```({language})\n(.*?)```", text, re.S)]
