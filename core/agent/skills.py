"""Skills: Markdown files that the prompt lists, and that a script loads when it needs one."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from greenroom.core.errors import ConfigurationError
from greenroom.core.text import did_you_mean
from greenroom.core.tools.function import tool
from greenroom.core.tools.toolset import Toolbox

_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?)^---[ \t]*$\n?", re.DOTALL | re.MULTILINE)


class Skill(NamedTuple):
    name: str
    description: str
    body: str
    path: Path


def read_markdown(path: Path) -> tuple[dict[str, Any], str]:
    """A Markdown file's YAML front matter, if it has any, and the rest."""
    import yaml

    try:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
        front = _FRONT_MATTER.match(text)
        fields = yaml.safe_load(front[1]) if front else {}
    except (OSError, yaml.YAMLError) as error:
        raise ConfigurationError(f"Cannot read {path}: {error}") from error
    return fields if isinstance(fields, dict) else {}, text[front.end() if front else 0 :].strip()


def read_skill(path: Path) -> Skill:
    fields, body = read_markdown(path)
    for key in ("name", "description"):
        if not isinstance(fields.get(key), str) or not fields[key].strip():
            raise ConfigurationError(
                f"The skill {path} needs `{key}:` in front matter between two --- lines."
            )
    return Skill(fields["name"].strip(), " ".join(fields["description"].split()), body, path)


def load_skills(sources: Iterable[str | Path | Skill]) -> list[Skill]:
    """Each source is a skill's file, its folder (with SKILL.md), or a folder of either."""
    skills: dict[str, Skill] = {}
    for source in sources:
        for skill in [source] if isinstance(source, Skill) else map(read_skill, _files(Path(source))):
            if skill.name in skills:
                raise ConfigurationError(
                    f"Two skills are named {skill.name!r}: {skills[skill.name].path} and {skill.path}."
                )
            skills[skill.name] = skill
    return list(skills.values())


def skills_toolbox(skills: Sequence[Skill]) -> Toolbox:
    by_name = {skill.name: skill for skill in skills}

    async def load_skill(name: str) -> str:
        """The full instructions of a skill. Observe them before you do what the skill covers."""
        if name not in by_name:
            raise LookupError(f"There is no skill {name!r}.{did_you_mean(name, by_name)}")
        return f"(From {by_name[name].path})\n\n{by_name[name].body}"

    listing = "\n".join(f"- {skill.name}: {skill.description}" for skill in skills)
    return Toolbox(tools=[tool(load_skill, effects="none")], prompt=f"# Skills\n{listing}")


def _files(path: Path) -> list[Path]:
    if (path / "SKILL.md").is_file():
        return [path / "SKILL.md"]
    return sorted([*path.glob("*.md"), *path.glob("*/SKILL.md")]) if path.is_dir() else [path]
