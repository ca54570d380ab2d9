"""The demo's scripted model. Its replies are written beforehand, and picked by what has really happened."""

import re
from pathlib import Path

from greenroom.core.models.model import ModelRequest
from greenroom.core.models.script_calls import split_script, with_script
from greenroom.core.models.scripted import ScriptedModel

TASK = "The tests fail: some totals are a cent short. Fix it."

_MOST_REPLIES = 10_000
_BUG = r"int\((\w+) \* 100\)"
_MODULES = ("refunds", "snacks", "tickets")

# The lines are short enough not to wrap in the script pane.
_SEARCH = f"""\
call_tool("read_file", {{
    "path": "tests/test_sales.py"}})
bug = r"{_BUG}"
hits = call_tool("grep", {{
    "pattern": bug}})["matches"]
found = {{}}
for hit in hits:
    path = hit["path"]
    call_tool("read_file", {{
        "path": path}})
    found[path] = hit["text"].strip()
{{"type": "observation",
 "value": found}}"""

_HELPER = """\
money = "boxoffice/money.py"
text = call_tool("read_file", {
    "path": money, "raw": True
})["content"]
text += '''

def to_cents(dollars):
    return round(dollars * 100)
'''
call_tool("write_file", {
    "path": money, "content": text})"""

_USE_HELPER = r"""import re
fix = r"money.to_cents(\1)"
for path, line in found.items():
    new = re.sub(bug, fix, line)
    call_tool("edit_file", {
        "path": path,
        "old_string": line,
        "new_string": new})"""

_TEST = """\
tests = "python -m unittest -v"
args = {"command": tests}
run = call_tool("bash", args)
log = run["stderr"].splitlines()
{"type": "observation", "value": {
    "exit_code": run["exit_code"],
    "summary": log[-3::2]}}"""

_CAUSE = "`19.99 * 100` is `1998.999…` as a float, and `int()` cut it short. Now `money.to_cents` rounds it."
_CANNOT_READ = "I am a scripted model, so I cannot read what you wrote. "
_NOTES = "Some totals are a cent short. The tests have not been seen to pass."
_NOTES_PASSED = "The totals were a cent short. Rounding in money.to_cents mended that, and the tests pass."
_HOW_TO_GO_ON = "Send any message and I will pick it up from there."


class DemoReplies:
    """Picks each of the demo's replies from the conversation so far and the project's files."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def model(self, pace: float) -> ScriptedModel:
        return ScriptedModel([self.reply] * _MOST_REPLIES, pace=pace)

    def reply(self, request: ModelRequest) -> str:
        replies = [message.content for message in request.messages if message.role == "assistant"]
        last = request.messages[-1].content
        if last.startswith("Earlier notes:"):  # /compact asks for notes.
            if _shows_success(last):
                return _NOTES_PASSED
            return _NOTES
        # What the user says after an observation is joined to it by a blank line.
        if not replies or not split_script(replies[-1]) or "\n\n" in last:
            is_the_demo_task = not replies and TASK in last
            return self._begin(request, "" if is_the_demo_task else _CANNOT_READ)
        if "The user sent the edits back" in last:
            return with_script(f"{_CANNOT_READ}Here are the same edits again.", _TEST)
        if _SEARCH in replies[-1] and last.startswith("Observation"):
            return self._fix()
        return self._report(last)

    def _begin(self, request: ModelRequest, preface: str) -> str:
        if self._unfixed() or not self._has_helper():
            return with_script(f"{preface}I'll find where the cent goes.", _SEARCH)
        told = [message.content for message in request.messages if message.role == "user"]
        if any(_shows_success(text) for text in told):
            return f"{preface}My one task is done. `/undo` takes a message and its edits back."
        return with_script(f"{preface}The edits are in place, so I'll run the tests.", _TEST)

    def _fix(self) -> str:
        parts = []
        cause = ""
        plan = "I'll use the helper there"
        if unfixed := self._unfixed():
            parts.append(_USE_HELPER)
            cause = f"`int()` truncates the float in {_file_names(unfixed)}. "
        if not self._has_helper():
            parts.append(_HELPER)
            plan = "I'll round in one helper"
        return with_script(f"{cause}{plan}, then test.", "\n\n".join([*parts, _TEST]))

    def _report(self, observation: str) -> str:
        unfixed = self._unfixed()
        if count := _tests_passed(observation):
            if unfixed:
                return f"{count} tests pass. {_HOW_TO_GO_ON}"
            return f"All {count} tests pass.\n\n{_CAUSE}"
        if "The user denied" in observation:
            what = "You denied it, so that script changed nothing and ran nothing."
        elif "and approved the rest" in observation:
            what = "You approved only some of the edits, so the tests did not run."
        elif "but skipped" in observation:
            what = "You applied the edits and skipped the command, so the tests did not run."
        elif observation.startswith("Observation"):
            what = (
                "The command ran, but it did not report that the tests pass. Its output is in the bash pane."
            )
        else:
            what = "The script did not get to its end. The observation pane says why."
        left = []
        if unfixed:
            left.append(f"The bug is still in {_file_names(unfixed)}.")
        if not self._has_helper():
            left.append("`money.to_cents` does not exist yet.")
        return " ".join([what, *left, _HOW_TO_GO_ON])

    def _unfixed(self) -> list[str]:
        """The modules that still have the bug."""
        return [name for name in _MODULES if re.search(_BUG, self._source(name))]

    def _has_helper(self) -> bool:
        return "def to_cents(" in self._source("money")

    def _source(self, module: str) -> str:
        try:
            return (self._root / "boxoffice" / f"{module}.py").read_text(encoding="utf-8", errors="replace")
        except OSError:
            return ""


def _tests_passed(observation: str) -> int:
    """How many tests passed, if all did."""
    summary = re.search(r'"Ran (\d+) tests? in [\d.]+s",\s*"OK"', observation)
    return int(summary[1]) if summary else 0


def _shows_success(message: str) -> bool:
    return _tests_passed(message) > 0 or _NOTES_PASSED in message


def _file_names(modules: list[str]) -> str:
    *others, last = (f"`{name}.py`" for name in modules)
    return f"{', '.join(others)} and {last}" if others else last
