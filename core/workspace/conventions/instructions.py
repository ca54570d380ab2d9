"""AGENTS.md, or else CLAUDE.md: the user's own, then one from each folder down to the workspace."""

import os
from pathlib import Path

from greenroom.core.folders import settings_folder
from greenroom.core.workspace.conventions.reader import ConventionReader

MOST_CHARACTERS = 40_000

_NAMES = ("AGENTS.md", "CLAUDE.md")
_HEADING = """\
# Instructions from the user and the project
Follow these. Where they differ, a later file wins, and the user's messages win over all. A sub-folder may have \
an AGENTS.md of its own: read it before you change files there."""


def find_instructions(reader: ConventionReader) -> dict[str, str]:
    """The text of each file by its name, cut so that all fit the limit."""
    found: dict[str, str] = {}
    places: list[tuple[Path, Path | None]] = [(folder, reader.top) for folder in reversed(reader.folders)]
    for folder, boundary in [(settings_folder(), None), *places]:
        for path in filter(os.path.lexists, (folder / name for name in _NAMES)):
            with reader.skipping_on_error(path):
                text = reader.text(path, boundary).strip()
                if not text:
                    continue
                if text not in found.values():
                    found[reader.shown(path)] = text
                break
    _cut_to_fit(found, reader.problems)
    return found


def _cut_to_fit(found: dict[str, str], problems: list[str]) -> None:
    """Cut the texts to the limit in all. Short ones stay whole, and long ones share what is left."""
    room = MOST_CHARACTERS
    for place, name in enumerate(sorted(found, key=lambda name: len(found[name]))):
        text = found[name]
        share = room // (len(found) - place)
        room -= min(share, len(text))
        if len(text) > share:
            found[name] = f"{text[:share]}\n[… the last {len(text) - share:,} characters of {name} are cut …]"
            problems.append(
                f"The model gets only the first {share:,} of the {len(text):,} characters in {name}. "
                "Shorten it, or move parts into skills."
            )


def instructions_prompt(found: dict[str, str]) -> str:
    if not found:
        return ""
    files = [f'<file path="{name}">\n{text}\n</file>' for name, text in found.items()]
    return "\n\n".join([_HEADING, *files])
