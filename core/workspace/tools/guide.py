"""What the prompt teaches about working in a workspace."""

import re

from greenroom.core.workspace.policy import Policy

_READING = """\
# The workspace
You work in the user's project, which only the tools can reach. Paths are relative to its root.
- Never guess what a file holds or a program does: run a script to find out. First gather, in one script, what you \
need and no more, since long results are costly. Use grep with context and read_file with name, not cat, sed or \
grep in bash."""

_EDITING = """\
- Only write_file and edit_file change a file; code in an answer changes nothing. Make the smallest change that does \
the job, in the project's own style. In an edit, quote the least text that is unique, without line numbers.
- Edits are staged, and your reads see them. They are written together, before the next command or at the script's \
end, so the user approves once. A script that fails before then writes nothing."""

_COMMANDS = """\
- Real Python and every other program run through bash. Commit only if you were asked to.
- Then edit, test and answer in one script: end it with `{"type": "final_result", "value": answer} if \
r["exit_code"] == 0 else r`, where r is the result of the tests nearest the change, run with tail and no pipe."""

_NO_EDITS = "- You cannot change anything now. Investigate, then answer with your findings or your plan."
_ANSWER = "- Answer in two or three plain sentences: what you changed, and what you checked."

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
        parts += [_EDITING, _COMMANDS, _ANSWER]
    else:
        parts += [_EDITING, _ANSWER]
    if policy.add_dirs:
        parts.append(f"- You may also read, by absolute path: {', '.join(map(str, policy.add_dirs))}.")
    return "\n".join(parts)


def mode_change(policy: Policy, *, was_planning: bool) -> str:
    """What to tell a model whose prompt was written for the other side of plan mode, or nothing."""
    if was_planning == (policy.mode == "plan"):
        return ""
    if was_planning:
        return "The user has left plan mode. You may now make changes."
    return "The user has switched to plan mode. Change nothing more."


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
