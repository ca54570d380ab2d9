"""Skills: Markdown files that the prompt lists, and that a script loads when it needs one."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from greenroom.core.errors import ConfigurationError
from greenroom.core.text.content import decode
from greenroom.core.text.front_matter import split_front_matter
from greenroom.core.text.strings import did_you_mean
from greenroom.core.tools.function import tool
from greenroom.core.tools.tool import Tool


class Skill(NamedTuple):
    """Instructions for one kind of task. The prompt shows the name and description, and `load_skill` the body."""

    name: str
    description: str
    body: str
    path: Path


def read_skill(path: Path) -> Skill:
    try:
        content = decode(path.read_bytes())
    except OSError as error:
        raise ConfigurationError(f"Cannot read the skill {path}: {error.strerror}.") from error
    if content is None:
        raise ConfigurationError(f"Cannot read the skill {path}: it is not text.")
    fields, body = split_front_matter(content.lines)
    for key in ("name", "description"):
        if not fields.get(key):
            raise ConfigurationError(
                f"The skill {path} needs `{key}:` in front matter between two --- lines."
            )
    return Skill(fields["name"], fields["description"], body, path)


def load_skills(sources: Iterable[str | Path | Skill]) -> list[Skill]:
    """Read skills. Each source is a skill's file, its folder (with SKILL.md), or a folder of either."""
    skills: dict[str, Skill] = {}
    for source in sources:
        for skill in _skills_in(source):
            if skill.name in skills:
                raise ConfigurationError(
                    f"Two skills are named {skill.name!r}: {skills[skill.name].path} and {skill.path}."
                )
            skills[skill.name] = skill
    return list(skills.values())


def skills_prompt(skills: Iterable[Skill]) -> str:
    """The section of the prompt that lists the skills."""
    return "\n".join(["# Skills", *(f"- {skill.name}: {skill.description}" for skill in skills)])


def skills_tool(by_name: Mapping[str, Skill]) -> Tool:
    """Make the tool `load_skill`."""

    async def load_skill(name: str) -> str:
        """The full instructions of a skill. Observe them before you do what the skill covers."""
        if name not in by_name:
            raise LookupError(f"There is no skill {name!r}.{did_you_mean(name, by_name)}")
        return f"(From {by_name[name].path})\n\n{by_name[name].body}"

    return tool(load_skill, effects="none")


def _skills_in(source: str | Path | Skill) -> Iterable[Skill]:
    if isinstance(source, Skill):
        return [source]
    return map(read_skill, _skill_files(Path(source).expanduser()))


def _skill_files(path: Path) -> list[Path]:
    if (path / "SKILL.md").is_file():
        return [path / "SKILL.md"]
    if not path.is_dir():
        return [path]
    files = [file for file in path.glob("*.md") if file.name.lower() != "readme.md"]
    return sorted([*files, *path.glob("*/SKILL.md")])
