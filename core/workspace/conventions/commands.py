"""Users' own slash commands: Markdown files that become a message."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from greenroom.core.folders import settings_folder
from greenroom.core.text.front_matter import split_front_matter
from greenroom.core.text.strings import printable
from greenroom.core.workspace.conventions.reader import Reader
from greenroom.core.workspace.conventions.skills import FoundSkill
from greenroom.core.workspace.policy import PROJECT_SETTINGS

NAME = re.compile(r"\w[\w.:-]*")

_PLACEHOLDER = re.compile(r"\$(ARGUMENTS|[1-9])\b")
_WORD = re.compile(r'"([^"]*)"(?!\S)|(\S+)')
"""Double quotes group words. An apostrophe or a backslash is more often a part of one."""
_DEEPEST = 2


class SlashCommand(NamedTuple):
    help: str
    argument: str
    """What completion shows after the name."""
    body: str

    def message(self, arguments: str) -> str:
        """The body with its placeholders filled. What no placeholder takes follows it, so nothing is lost."""
        words = [quoted or bare for quoted, bare in _WORD.findall(arguments)]
        values = {"ARGUMENTS": arguments} | {str(place): word for place, word in enumerate(words, 1)}
        used = set(_PLACEHOLDER.findall(self.body)) & set(values)
        left = " ".join(word for place, word in enumerate(words, 1) if str(place) not in used)
        rest = "" if "ARGUMENTS" in used else left if used else arguments
        text = _PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), self.body)
        return f"{text}\n\n{rest}".strip()


def find_commands(reader: Reader, skills: dict[str, FoundSkill]) -> dict[str, SlashCommand]:
    """By name. Of two with one name, the one nearer to the workspace counts. Each skill is one too."""
    found: dict[str, SlashCommand] = {}
    own = [settings_folder() / "commands", Path.home() / ".claude/commands"]
    for folder, fence in reader.places((f"{PROJECT_SETTINGS}/commands", ".claude/commands"), own):
        for path in _files(reader, folder, fence, _DEEPEST):
            with reader.noting(path):
                name = ":".join(path.relative_to(folder).with_suffix("").parts)
                if not NAME.fullmatch(name):
                    raise ValueError("a command's name holds only letters, digits, and - _ or .")
                fields, body = split_front_matter(reader.text(path, fence))
                if not body:
                    raise ValueError("it holds no message")
                about = fields.get("description") or body.partition("\n")[0].lstrip("# ")
                found.setdefault(name, SlashCommand(about, fields.get("argument-hint", ""), body))
    for name, (skill, fields) in skills.items():
        if NAME.fullmatch(name) and fields.get("user-invocable") != "false":
            body = f"Use the skill {name!r}, from {printable(str(skill.path))}:\n\n{skill.body}"
            found.setdefault(name, SlashCommand(skill.description, fields.get("argument-hint", ""), body))
    return dict(sorted(found.items()))


def _files(reader: Reader, folder: Path, fence: Path | None, depth: int) -> Iterator[Path]:
    for path in (folder / name for name in reader.names(folder, fence)):
        if path.suffix.lower() == ".md":
            yield path
        elif depth:
            yield from _files(reader, path, fence, depth - 1)
