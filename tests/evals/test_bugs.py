"""The runner of real bugs, on a tiny repository and with a scripted model."""

import json
import shlex
import subprocess
import sys

import pytest
from click.testing import CliRunner

from tests.evals.bugs.__main__ import main
from tests.evals.bugs.catalogue import DEFAULT_CATALOGUE, Catalogue
from tests.evals.bugs.counting import Counts
from tests.support.agents import script
from tests.support.provider import Provider

INSTRUCTIONS = "Keep functions short."
BUGGY = "def double(n):\n    return n * n\n"
TESTS = """\
from maths.double import double
cases = [f'<testcase name="{n}">{"" if double(n) == n + n else "<failure/>"}</testcase>' for n in CASES]
open("report.xml", "w").write(f"<testsuite>{''.join(cases)}</testsuite>")
"""


@pytest.fixture
def bugs(tmp_path):
    """Runs the command on one bug, whose project is in a folder of mirrors. `typo` is a commit that fixes nothing."""
    repository = tmp_path / "mirrors" / "maths"
    (repository / "maths").mkdir(parents=True)

    def git(*arguments):
        author = ["-c", "user.name=A", "-c", "user.email=a@example.com"]
        return subprocess.check_output(["git", *author, *arguments], cwd=repository, text=True).strip()

    def commit(message, files):
        for name, text in files.items():
            (repository / name).write_text(text)
        git("add", ".")
        git("commit", "-m", message)
        return git("rev-parse", "HEAD")

    git("init", "-q")
    commit("Start", {"maths/double.py": BUGGY, "check.py": f"CASES = [2]\n{TESTS}"})
    typo = commit("Instruct", {"AGENTS.md": INSTRUCTIONS})
    fixed = {"maths/double.py": BUGGY.replace("n * n", "2 * n"), "check.py": f"CASES = [2, 3]\n{TESTS}"}
    fix = commit("The real fix", fixed)
    install = shlex.join([sys.executable, "-m", "venv", "--without-pip", ".venv"])
    (tmp_path / "bugs.toml").write_text(f"""
        [projects.maths]
        address = "unused"
        credit = "nobody"
        source = "maths"
        install = {json.dumps(install)}
        test = "python -P"
        [bugs]
        double = {{project = "maths", fix = "{fix}", tests = "check.py", report = "Twice 3 is not 9."}}
        typo = {{project = "maths", fix = "{typo}", tests = "check.py", report = "", tuning = true}}
    """)
    options = {"cache": "cache", "mirrors": "mirrors", "catalogue": "bugs.toml"}
    flags = [f"--{option}={tmp_path / name}" for option, name in options.items()]
    return lambda *arguments: CliRunner().invoke(main, [*flags, *arguments])


def test_check_accepts_only_a_fix_that_mends_a_test(bugs):
    done = bugs("check")
    assert "double: the fix mends 1, keeps 1, breaks 0" in done.output
    assert done.exit_code == 1 and "cannot judge typo." in done.output


@pytest.mark.parametrize(
    ("change", "failing"),
    [
        ("sed -i 's/n [*] n/n + n/' maths/double.py", []),
        ("sed -i 's/n [*] n/6/' maths/double.py; echo > check.py", ["None::2"]),
    ],
)
def test_greenroom_is_counted_and_judged_by_the_hidden_tests(bugs, tmp_path, change, failing):
    command = f"git log --all --format=%s; python -P check.py; cat report.xml; {change}"
    replies = [script(f'print(call_tool("bash", {{"command": {command!r}}})["stdout"])'), "Done."]
    with Provider(replies) as provider:
        flags = ["--model=openai/mock", f"--api-base={provider.url}", f"--out={tmp_path / 'out.json'}"]
        done = bugs("run", "greenroom", *flags)
    assert done.exit_code == 0, done.output
    seen = provider.requests[1].messages[-1]["content"]
    assert "Import the project\n<testsuite>" in seen and 'name="3"' not in seen

    [result] = json.loads((tmp_path / "out.json").read_text())["bugs"]
    counts = result["counts"]
    assert (result["solved"], result["failing_tests"]) == (not failing, failing)
    assert (counts["replies"], counts["written"]) == (2, len("".join(replies)))
    assert counts["sent"] - counts["sent_without_instructions"] == 2 * len(INSTRUCTIONS)
    assert done.output.splitlines()[-1].split()[:3] == ["total", f"{int(not failing)}/1", "2"]


def test_a_streamed_reply_counts_the_same_as_a_whole_one():
    def call(**function):
        return {"tool_calls": [{"function": function}]}

    reply = {"content": "Hé", **call(name="bash", arguments="{}")}
    messages = [{"content": [{"type": "text", "text": "abc"}]}, reply]
    request = {"messages": messages, "tools": [{"a": 1}]}
    pieces = [{"content": "Hé"}, call(name="bash", arguments="{"), call(arguments="}")]
    stream = "".join(f"data: {json.dumps({'choices': [{'delta': piece}]})}\n\n" for piece in pieces)
    for response in (f"{stream}data: [DONE]\n\n", json.dumps({"choices": [{"message": reply}]})):
        counts = Counts()
        counts.add(request, response, ["bc"])
        assert counts == Counts(replies=1, sent=3 + 8 + 9, sent_without_instructions=18, written=8)


def test_ten_of_the_real_bugs_are_held_out():
    known = Catalogue.read(DEFAULT_CATALOGUE)
    assert {bug.project for bug in known.bugs.values()} == set(known.projects)
    assert sum(not bug.tuning for bug in known.bugs.values()) >= 10
