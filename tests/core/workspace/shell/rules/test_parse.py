"""Whatever the parser accepts, real bash must run exactly so."""

import random
import subprocess

from greenroom.core.workspace.shell.rules.parse import Unmatchable, parse

PIECES = [
    *["a", "b", "a", "b", " ", " ", " ", " a", " b", "x", "-x", "1", "2"],
    *[";", "&&", "||", "|", "\n", "(", ")", "{ ", "; }", "! ", "#", " #"],
    *["'", '"', "\\", "\\\n", "`", "$(", "$", "$v", "${v}", "$'", "<(", "{", "}", ",", "=", "~", "\t", "é"],
    *[" 2>&1", ">", ">&", " >/dev/null", "<<<", " <<'E'\n", "\nE", "\nE\n", "'x y'", '"$(b)"', "`b`"],
]
RECORDER = """
PATH=/nonexistent
command_not_found_handle() { local IFS=$'\\1'; printf '%s\\2' "$*" >&9; }
while IFS= read -r -d '' line <&8; do (eval "$line"$'\\n'wait) </dev/null 9>&9 | while read -r; do :; done
printf '\\3' >&9; done
"""


def accepted(seed, count):
    chance, lines = random.Random(seed), {}
    while len(lines) < count:
        line = "a" + "".join(chance.choices(PIECES, k=chance.randint(1, 9)))
        try:
            lines[line] = parse(line)
        except Unmatchable:
            continue
    return lines


def fits(command, words):
    for index, word in enumerate(command):
        if word.kind not in ("literal", "quoted"):
            return True
        if index >= len(words) or (word.kind == "literal" and word.text != words[index]):
            return False
    return len(command) == len(words)


def disagreements(lines, folder):
    (folder / "lines").write_text("".join(f"{line}\0" for line in lines))
    script = f"exec 8<lines 9>record; {RECORDER}"
    subprocess.run(["bash", "-c", script], cwd=folder, capture_output=True, check=True)
    records = (folder / "record").read_bytes().decode().split("\3")[:-1]
    assert sum(map(bool, records)) > len(lines) / 2
    return [
        (line, ran)
        for (line, commands), record in zip(lines.items(), records, strict=True)
        for ran in record.split("\2")[:-1]
        if not any(fits(command, ran.split("\1")) for command in commands)
    ]


def test_bash_runs_only_the_commands_that_were_found(tmp_path):
    assert disagreements(accepted(seed=1, count=500), tmp_path) == []
    assert sorted(path.name for path in tmp_path.iterdir()) == ["lines", "record"]
