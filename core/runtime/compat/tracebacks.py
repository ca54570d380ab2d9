"""Shows a traceback in terms of the script that was written, and not of its rewrite."""

import re

_FRAME = re.compile(
    r'^  File "(?P<file>[^"\n]*)", line (?P<line>\d+)(?:, in (?P<function>.*))?\n(?P<source>(?:    .*\n)*)',
    re.MULTILINE,
)
_INSERTED = re.compile(r"__(?:support|search|current|self|static_\w+)__")


def as_written(traceback: str, script: str) -> str:
    """Drop the frames of Greenroom's own modules, and show the original of each line that was rewritten."""
    lines = re.split(r"\r\n|\r|\n", script)

    def restore(frame: re.Match[str]) -> str:
        if frame["file"] == "<string>" and frame["function"] not in (None, "<module>"):
            return ""
        if not _INSERTED.search(frame["source"]):
            return frame[0]
        heading = frame[0].removesuffix(frame["source"])
        if frame["file"] != "script":
            return heading
        number = int(frame["line"])
        return heading + "".join(f"    {line.strip()}\n" for line in lines[number - 1 : number])

    return _FRAME.sub(restore, traceback)
