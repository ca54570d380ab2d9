"""Users' own slash commands: Markdown files that become a message."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from greenroom.core.folders import settings_folder
from greenroom.core.text.front_matter import split_front_matter
from greenroom.core.text.strings import printable
from greenroom.core.workspace.conventions.reader import ConventionReader
from greenroom.core.workspace.conventions.skills import FoundSkill
from greenroom.core.workspace.policy import PROJECT_SETTINGS

NAME = re.compile(r"\w[\w.:-]*")

_PLACEHOLDER = re.compile(r"\$(ARGUMENTS|[1-9])\b")
_WORD = re.compile(r'"([^"]*)"(?!\S)|(\S+)')
"""Double quotes group words. An apostrophe or a backslash is more often a part of one."""
_DEEPEST = 2


class SlashCommand(NamedTuple):
    """A message that a user can send as `/name arguments`."""

    help: str
    argument: str
    """What completion shows after the name."""
    body: str

    def message(self, arguments: str) -> str:
        """The body with its placeholders filled. What no placeholder takes follows it, so nothing is lost."""
        words = [quoted or bare for quoted, bare in _WORD.findall(arguments)]
        values = {"ARGUMENTS": arguments} | {str(place): word for place, word in enumerate(words, 1)}
        used = set(_PLACEHOLDER.findall(self.body)) & set(values)
        if "ARGUMENTS" in used:
            rest = ""
        elif used:
            rest = " ".join(word for place, word in enumerate(words, 1) if str(place) not in used)
        else:
            rest = arguments
        text = _PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), self.body)
        return f"{text}\n\n{rest}".strip()


def find_commands(reader: ConventionReader, skills: dict[str, FoundSkill]) -> dict[str, SlashCommand]:
    """The commands by name, skills included. Of two with one name, the one nearer to the workspace counts."""
    found: dict[str, SlashCommand] = {}
    own = [settings_folder() / "commands", Path.home() / ".claude/commands"]
    for folder, boundary in reader.places((f"{PROJECT_SETTINGS}/commands", ".claude/commands"), own):
        for path in _markdown_files(reader, folder, boundary, _DEEPEST):
            with reader.skipping_on_error(path):
                name = ":".join(path.relative_to(folder).with_suffix("").parts)
                if not NAME.fullmatch(name):
                    raise ValueError("a command's name holds only letters, digits, and - _ or .")
                fields, body = split_front_matter(reader.text(path, boundary))
                if not body:
                    raise ValueError("it holds no message")
                about = fields.get("description") or body.partition("\n")[0].lstrip("# ")
                found.setdefault(name, SlashCommand(about, fields.get("argument-hint", ""), body))
    for name, (skill, fields) in skills.items():
        if NAME.fullmatch(name) and fields.get("user-invocable") != "false":
            body = f"Use the skill {name!r}, from {printable(str(skill.path))}:\n\n{skill.body}"
            found.setdefault(name, SlashCommand(skill.description, fields.get("argument-hint", ""), body))
    return dict(sorted(found.items()))


def _markdown_files(
    reader: ConventionReader, folder: Path, boundary: Path | None, depth: int
) -> Iterator[Path]:
    for path in (folder / name for name in reader.names(folder, boundary)):
        if path.suffix.lower() == ".md":
            yield path
        elif depth:
            yield from _markdown_files(reader, path, boundary, depth - 1)
