"""What the prompt teaches about working in a workspace. A test runs its examples."""

import re

from greenroom.core.workspace.policy import Policy

_READING = """\
# The workspace
You work in the user's project. Paths are relative to its root, and only the tools can reach it. Look before you \
act: search, and read what matters.

```python
hits = call_tool("grep", {"pattern": r"def old_name_here\\b", "glob": "*.py"})["matches"]
found = {hit["path"]: call_tool("read_file", {"path": hit["path"], "offset": hit["line"], "limit": 40})["content"]
         for hit in hits[:5]}
{"type": "observation", "value": found}
```"""

_EDITING = """\
- Read a file before you edit it; the same script will do. Copy old_string exactly, without line numbers. Make the \
smallest change that does the job, in the project's own style.
- Edits are staged, and your reads and searches see them. They are written together, before the next command or at \
the script's end, so the user approves once. A script that fails before then writes nothing."""

_COMMANDS = """\
- Real Python, the project's own code and every other program run through bash. Check exit_code.
- Run the tests before you finish, best in the script that made the edits. Commit only if you were asked to."""

# Small models copy an example word for word, so its names must be ones that no project has.
_EXAMPLE = """\
```python
import re
paths = {hit["path"] for hit in call_tool("grep", {"pattern": "old_name_here", "glob": "*.py"})["matches"]}
for path in sorted(paths):
    text = call_tool("read_file", {"path": path, "raw": True})["content"]
    call_tool("write_file", {"path": path, "content": re.sub(r"\\bold_name_here\\b", "new_name_here", text)})
tests = call_tool("bash", {"command": "python3 -m unittest"})
output = (tests["stdout"] + tests["stderr"])[-2000:]
{"type": "observation", "value": {"edited": len(paths), "exit_code": tests["exit_code"], "output": output}}
```"""

_NO_EDITS = "You cannot change anything now. Investigate, then answer with your findings or your plan."
_ANSWER = "When you are done, answer in a few plain sentences: what you changed, and what you checked."

_WANTS_FILES = re.compile(
    r"PermissionError: Permission denied: '/|ModuleNotFoundError: No module named '(glob|shutil|tempfile)'"
)
_WANTS_REAL_PYTHON = re.compile(
    r"ModuleNotFoundError|ImportError|AttributeError: (module '\w+'|'module' object) has no attribute"
)


def guide(policy: Policy) -> str:
    parts = [_READING]
    if policy.read_only or policy.mode == "plan":
        parts.append(_NO_EDITS)
    elif policy.allow_bash:
        parts += [f"{_EDITING}\n{_COMMANDS}", _EXAMPLE, _ANSWER]
    else:
        parts += [_EDITING, _ANSWER]
    if policy.add_dirs:
        parts.append(f"You may also read, by absolute path: {', '.join(map(str, policy.add_dirs))}.")
    return "\n\n".join(parts)


def advice(traceback: str, *, commands: bool) -> str:
    """Models reach for `open` and `subprocess` from habit, and take the bare error for a fault of the project."""
    error = traceback.rstrip().rpartition("\n")[2]
    if _WANTS_FILES.match(error):
        return (
            'A script reaches the project only through tools, as in call_tool("read_file", {"path": "..."}).'
        )
    if _WANTS_REAL_PYTHON.match(error) and commands:
        return (
            "Scripts have only part of the standard library. Run programs, the project's code and real Python with "
            'call_tool("bash", {"command": "..."}).'
        )
    return ""
