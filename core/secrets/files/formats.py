"""Reading the names and values in a secret file.

One lenient reader serves `.env`, JSON, YAML, TOML, HCL and INI. A strict parser would miss what a broken file
or a comment holds, and would not give a value as it is spelled, which is how showing the file shows it.
"""

import io
import json
import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import suppress

from greenroom.core.secrets import private_keys
from greenroom.core.secrets.files.file_names import is_env_file, is_key_file
from greenroom.core.secrets.placeholders import is_placeholder

_QUOTED = r""""(?:[^"\\\n]|\\.)*+"|'[^'\n]*+'"""
_ASSIGNMENT = re.compile(
    rf"""(?<![\w.-])(?!\d+:)(?P<name>[\w.-]++)["']?[ \t]*+(?:=|:(?=[ \t"']))[ \t]*+
    (?:\{{\s*"value":[ ]*|[|>]-?\r?\n[ \t]+)?  # An output in Terraform's state, or a block in YAML.
    (?P<value>(?:{_QUOTED}|[^\s;"'{{\[])(?:{_QUOTED}|[^\s;,"'])*+|["'][^\n]*)""",
    re.VERBOSE,
)
_REST_OF_LINE = re.compile(r"[^\r\n]*?(?=[ \t]+#|[ \t]*\r?$)", re.MULTILINE)
_XML_ELEMENT = re.compile(r"<(\w+)>([^<>\n]+)</\1>")
_COMMAND_START = re.compile(r"""["']?(?:\$\(|`)[a-z./<][\w./-]*+[ ]""")
_PASSWORD_IN = {
    ".netrc": re.compile(r"\bpassword\s+(\S+)"),
    ".pgpass": re.compile(r"^(?:[^:\n]*:){4}(.+)", re.MULTILINE),
    ".htpasswd": re.compile(r"^[^:\n]+:(.+)", re.MULTILINE),
}
_BARE_KEY = re.compile(r"[\w+/=.-]{24,}")
"""All that some key files hold, such as Rails' `master.key`."""


def settings_in(file_name: str, text: str) -> Iterator[tuple[str, str]]:
    """The file's names and values. A value may come several times: as spelled, and as programs would read it."""
    if pattern := _PASSWORD_IN.get(file_name):
        yield from (("password", value) for value in pattern.findall(text))
        return
    if _BARE_KEY.fullmatch(text.strip()) and not is_env_file(file_name):
        yield private_keys.NAME, text
    # Knowing each line masks it also where it is shown without its header.
    yield from ((private_keys.NAME, text[start:end]) for start, end in private_keys.key_lines(text))
    if is_key_file(file_name):
        return
    for line in assignments(text):
        yield from ((line["name"], value) for value in possible_values(line))
    yield from _XML_ELEMENT.findall(text)
    if is_env_file(file_name):
        yield from _dotenv_values(text)


def assignments(text: str, start: int = 0, end: int = sys.maxsize) -> Iterator[re.Match[str]]:
    """Each `name = value` or `name: value`, with the groups `name` and `value`. A value keeps its quotes."""
    for match in _ASSIGNMENT.finditer(text, start, end):
        before = text[max(0, match.start() - 200) : match.start()].rpartition("\n")[2]
        # A comment holds examples and prose more often than an old key.
        is_prose = re.search(r"(^|[\s+-])#", before) and not re.search(r"\d", match["value"])
        is_command = _COMMAND_START.match(text, match.start("value"))
        is_key_header = match["value"].lstrip("\"'").startswith("-----")
        if not (is_prose or is_command or is_key_header):
            yield match


def possible_values(assignment: re.Match[str]) -> list[str]:
    """What a program may take the assignment's value to be, the likeliest first."""
    spelled = assignment["value"]
    if quoted := re.fullmatch(rf"({_QUOTED})[\]}}]*", spelled):
        values = [quoted[1][1:-1]]
        if "\\" in spelled:
            with suppress(ValueError):
                values.append(json.loads(quoted[1]))
        return values
    if re.search(r"""["'\\]""", spelled):
        try:
            return [spelled, "".join(shlex.split(spelled))]
        except ValueError:  # A quote is left open.
            return [spelled.lstrip("\"'").rstrip()]
    # Unquoted, it may go on past a space or a comma, unless another assignment follows.
    start = assignment.start("value")
    rest = _REST_OF_LINE.match(assignment.string[start : start + 500])
    if not rest or len(rest[0]) <= len(spelled):
        return [spelled]
    if is_placeholder(rest[0]):
        return [rest[0]]
    if re.search(r"[=:]", rest[0][len(spelled) :]):
        return [spelled]
    return [rest[0], spelled]


def _dotenv_values(text: str) -> Iterator[tuple[str, str]]:
    """The values as python-dotenv reads them, which includes those that run over several lines."""
    from dotenv.parser import parse_stream

    for binding in parse_stream(io.StringIO(text)):
        if binding.key and binding.value:
            yield binding.key, binding.value
