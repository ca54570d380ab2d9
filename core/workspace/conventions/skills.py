"""Skills in the folders that coding agents share, and the files that come with them."""

import os
from pathlib import Path
from typing import NamedTuple

from greenroom.core.text.front_matter import split_front_matter
from greenroom.core.text.strings import counted, did_you_mean, printable, shortened
from greenroom.core.tools.function import tool
from greenroom.core.tools.skills import Skill
from greenroom.core.tools.toolset import Toolbox
from greenroom.core.workspace.conventions.reader import ConventionReader
from greenroom.core.workspace.policy import PROJECT_SETTINGS

_SHARED_FOLDERS = (".agents/skills", ".claude/skills")
_MOST_SKILLS = 200
_LONGEST_NAME = 64
_LONGEST_DESCRIPTION = 1_024
_ALL_DESCRIPTIONS = 24_000
"""Characters that all descriptions share in each request."""


class FoundSkill(NamedTuple):
    """A skill, with all the fields of its front matter."""

    skill: Skill
    fields: dict[str, str]


def find_skills(reader: ConventionReader) -> dict[str, FoundSkill]:
    """The skills by name. Of two with one name, the one nearer to the workspace counts."""
    found: dict[str, FoundSkill] = {}
    own = [Path.home() / name for name in _SHARED_FOLDERS]
    for folder, boundary in reader.places((f"{PROJECT_SETTINGS}/skills", *_SHARED_FOLDERS), own):
        paths = (folder / name / "SKILL.md" for name in reader.names(folder, boundary))
        for path in filter(os.path.lexists, paths):
            with reader.skipping_on_error(path):
                fields, body = split_front_matter(reader.text(path, boundary))
                if not fields.get("description"):
                    raise ValueError("it needs `description:` in front matter between two --- lines")
                name = printable(fields.get("name") or path.parent.name)[:_LONGEST_NAME]
                skill = Skill(name, fields["description"], body, reader.resolve(path, boundary))
                found.setdefault(name, FoundSkill(skill, fields))
    if len(found) > _MOST_SKILLS:
        reader.problems.append(
            f"Ignoring the last {counted(len(found) - _MOST_SKILLS, 'skill')}: the limit is {_MOST_SKILLS}."
        )
    return dict(list(found.items())[:_MOST_SKILLS])


def offer_skills(reader: ConventionReader, found: dict[str, FoundSkill]) -> Toolbox:
    """The skills for the prompt, and a tool for their files, which may lie where `read_file` does not go."""
    if not found:
        return Toolbox(tools=[])

    def read_skill_file(name: str, path: str = ".") -> str:
        """A file that comes with a skill, by its path in the skill's folder. For a folder, its names."""
        if name not in found:
            raise LookupError(f"There is no skill {name!r}.{did_you_mean(name, found)}")
        folder = found[name].skill.path.parent
        try:
            real = reader.resolve(folder / path, folder)
            if real.is_dir():
                names = (f"{entry.name}/" if entry.is_dir() else entry.name for entry in os.scandir(real))
                return "\n".join(sorted(names))
            return reader.text(real, folder)
        except (OSError, ValueError) as error:
            raise OSError(f"Cannot read {path!r} of the skill {name!r}: {error}") from None

    listed = [skill for skill, fields in found.values() if fields.get("disable-model-invocation") != "true"]
    room = min(_LONGEST_DESCRIPTION, _ALL_DESCRIPTIONS // max(1, len(listed)))
    skills = [skill._replace(description=shortened(skill.description, room)) for skill in listed]
    return Toolbox(tools=[tool(read_skill_file, effects="none")], skills=skills)
