"""What is known about programs: which run others, and how much of a command a rule must spell out."""

import os
import re

from greenroom.core.workspace.shell.rules.assignments import is_assignment
from greenroom.core.workspace.shell.rules.parse import SimpleCommand, Unmatchable, Word, parse

_WRAPPERS = re.compile(
    r"env|sudo|doas|su|runuser|xargs|parallel|timeout|time|nice|ionice|nohup|setsid|stdbuf|watch|flock|chroot"
    r"|command|builtin|exec|eval|trap|coproc|unshare|nsenter|strace|ltrace|taskset|chrt|script|busybox|xvfb-run"
    r"|caffeinate|valgrind|hyperfine|entr|cross-env|dotenv|systemd-run"
)
_INTERPRETERS = re.compile(
    r"(python|pypy|ipython|ruby|perl|php|lua|tclsh|guile|node|irb)[\d.]*[tw]?(-dbg)?|py|(ba|da|z|k|c|tc|fi|a)?sh|pwsh"
    r"|nodejs|tsx|ts-node|luajit|Rscript|R|julia|java|jshell|osascript|source|\."
)
_RUNNERS = re.compile(r"npx|bunx|pnpx|uvx")
_RUNNING_VERBS = {"run", "exec", "x", "dlx", "tool"}
_NEVER_OFFERED = re.compile(
    r"""( [gmn]?awk | g?sed | ed | ex | n?vim? | emacs | gdb | lldb | sqlite3 | psql | mysql  # run any code
        | ssh | tmux | screen | expect | nix-shell | at | crontab
        | timeit | pdb | runpy | c?[pP]rofile | code | trace | asyncio
        | git\ (config|submodule|bisect|filter-branch|difftool|mergetool|for-each-repo|hook)
        | (docker|podman|kubectl|docker-compose)(\ compose|\ container)?\ (run|exec|create)
        | \S+\ (eval|shell|sh|node|python|repl|console|runner|explore|watch|-c) | \S+\ \S+\ shell
        | rails\ (r|c|db|dbconsole)
        | alias | hash | enable | set | shopt | read | let | mapfile | readarray    # steer the shell
        | fc | bind | complete | compgen | getopts | wait | jobs | unset | declare | typeset | export
        | rm | dd | shred | kill | pkill | killall | curl | wget | nc    # take any target
    )\ """,
    re.VERBOSE,
)
_TOOLBOXES = re.compile(
    r"git|hg|jj|gh|npm|pnpm|yarn|bun|deno|uv|pip[\d.x]*|poetry|pipenv|pdm|hatch|conda|mamba|cargo|rustup|go"
    r"|docker|podman|kubectl|bundle|gem|composer|dotnet|mix|nix|mise|coverage"
)
"""Without its subcommand, one of these is as wide as an interpreter."""
_NO_SUBCOMMANDS = re.compile(
    r"pytest|py\.test|unittest|mypy|pyright|black|isort|flake8|pylint|tsc|eslint|prettier|jest|vitest|mocha"
    r"|rspec|phpunit|ctest|rustfmt|gofmt|shellcheck|ls|cat|head|tail|wc|grep|rg|fd|find|sort|uniq|diff|jq|echo"
    r"|mkdir|touch|sleep|cd|tree"
)
_TASKS = re.compile(r"make|ninja|tox|nox|(build|test|lint|dev|start|check|typecheck|format|fmt)(:[\w:-]+)?")
"""These do what the project's own files say, so they need no argument to be narrow."""
_SCRIPT = re.compile(r".+\.(py|sh|[cm]?[jt]sx?|rb|pl|php|lua|go|R|jl|java)|\./(?!(.*[/.])?bin/).+")
_EVALUATES = re.compile(r"eval|exec|shell\w*|dbshell|repl|console|runner|tinker|-[ce]|--eval")
"""What makes a project's script, such as `manage.py`, an interpreter."""
_SUBCOMMAND = re.compile(r"[a-z][\w:-]*")
_TWO_LEVELS = re.compile(r"p?npm run|uv pip|docker compose|git (stash|remote|worktree)|go mod")

_RUNS_OTHERS = {
    "git": r"--(exec|upload-pack|receive-pack|config|template|open-files-in-pager|extcmd|ext-diff|output)"
    r"|ext::",
    "git rebase": r"-\w*x",
    "git clone": r"-\w*[uc]",
    "git ls-remote": r"-\w*u",
    "git grep": r"-\w*O",
    "git submodule": r"foreach$",
    "git bisect": r"run$",
    "find": r"-(exec|ok|delete|fprint|fls)",
    "fd": r"-\w*[xX]|--exec",
    "rg": r"--(pre(=|$)|hostname-bin)",
    "sort": r"--compress-program",
    "tar": r"-?[a-zA-Z]*[IF][a-zA-Z]*$|--(to-command|checkpoint-action|use-compress-program|rsh-command"
    r"|info-script|new-volume-script)",
    "zip": r"-TT|--unzip-command",
    "rsync": r"-\w*e|--(rsh|rsync-path)",
    "scp": r"-\w*[SoF]",
    "man": r"-\w*[PH]|--(pager|html)",
    "make": r"-\w*[Ef]|--(eval|file|makefile)|[^-][^=]*=",
    "tox": r"e(xec)?$|-x|--override",
    "cmake": r"-[EP]",
    "go": r"--?(exec|toolexec|vettool|ldflags)",
    "cargo": r"--config|-Z",
    "npm": r"--(script-shell|node-options|call)|-c$",
    "gcc": r"-(wrapper|fplugin|B)",
    "printf": r"-v",
    "test": r"-[vR]",
}
"""For a program or one of its subcommands, the arguments that start another program or write a file."""
_MANAGES_BRANCHES = re.compile(r"git (branch|switch|checkout|push|worktree)")
_GOES_WITH_BRANCH_WORK = re.compile(
    r"git (fetch|pull|status|log|diff|add|commit|merge|stash)|(cd|echo|head|tail)( .*)?"
)
_GIT_OPTIONS = {"--no-pager", "-P", "--no-optional-locks"}


def covers(rule: tuple[str, ...], command: SimpleCommand) -> bool:
    """Whether the command starts with the rule's words, and adds nothing that runs another program."""
    command = plain_git(command)
    if command[: len(rule)] != tuple(Word(text, "literal") for text in rule):
        return False
    if len(command) == len(rule):
        return True
    if all(map(is_assignment, rule)):
        return False
    if _SCRIPT.fullmatch(rule[-1]) and _EVALUATES.fullmatch(command[len(rule)].text):
        return False
    for start, word in enumerate(command[: len(rule)]):
        program = os.path.basename(word.text)
        if _WRAPPERS.fullmatch(program) and not _names_program(rule[start + 1 :]):
            return False
        if runs_others(command[start:], spelled=len(rule) - start):
            return False
    return True


def plain_git(command: SimpleCommand) -> SimpleCommand:
    """The command without those options before git's subcommand that change nothing here."""
    while len(command) > 2 and command[0].text == "git" and command[1].text in _GIT_OPTIONS:
        command = (command[0], *command[2:])
    return command


def runs_others(command: SimpleCommand, spelled: int = 1) -> bool:
    """Whether an argument after the first `spelled` words could make the program start another."""
    program = os.path.basename(command[0].text)
    subcommand = ""
    if len(command) > 1:
        subcommand = command[1].text
    names = [program, f"{program} {subcommand}"]
    if program == "git" and not _SUBCOMMAND.fullmatch(subcommand):
        # Options come first, so this could be any subcommand.
        names = [name for name in _RUNS_OTHERS if name.partition(" ")[0] == "git"]
    risky = "|".join(_RUNS_OTHERS[name] for name in names if name in _RUNS_OTHERS)
    if not risky:
        return False
    for before, word in zip(command[spelled - 1 :], command[spelled:], strict=False):
        if program == "git" and before.text in ("-m", "-am", "--message") and word.kind == "quoted":
            continue
        if _could_be_any_flag(word) or re.match(risky, word.text) or _abbreviates(word.text, program, risky):
            return True
    return False


def only_manages_branches(line: str) -> bool:
    """Whether the line is plain git work that records branches or work trees in git's own settings."""
    if "git" not in line:
        return False
    try:
        commands = [plain_git(command) for command in parse(line)]
    except Unmatchable:
        return False
    starts = [" ".join(word.text for word in command[:2]) for command in commands]
    others = [start for start in starts if not _MANAGES_BRANCHES.fullmatch(start)]
    return (
        others != starts
        and all(map(_GOES_WITH_BRANCH_WORK.fullmatch, others))
        and not any(map(runs_others, commands))
    )


def narrowest_rule(command: SimpleCommand) -> tuple[str, ...] | None:
    """The rule to offer for a command, or None where every rule would allow far more than it."""
    words = []
    for word in plain_git(command):
        if word.kind != "literal":
            break
        words.append(word.text)
    size = _rule_size(words)
    if size and covers(tuple(words[:size]), command):
        return tuple(words[:size])
    return None


def _rule_size(words: list[str]) -> int | None:
    """How many of the words a narrow rule must hold, or None if no rule would be narrow."""
    if not words or words[0].startswith("-"):
        return None
    if is_assignment(words[0]):
        return _rule_size_after(1, words)
    program = os.path.basename(words[0])
    rest = words[1:]
    first, second = [*rest, "", ""][:2]
    if _WRAPPERS.fullmatch(program) or _NEVER_OFFERED.match(" ".join([program, *rest[:2], ""])):
        return None
    if _NO_SUBCOMMANDS.fullmatch(program):
        return 1
    if _INTERPRETERS.fullmatch(program):
        if first == "-m" and program.startswith("py"):
            return _rule_size_after(2, words)
        is_script = re.fullmatch(r"[^-+].*\.\w+", first) and not first.startswith(("/dev/", "/proc/"))
        if is_script:
            return _rule_size_after(1, words)
        return None
    if _RUNNERS.fullmatch(program):
        return _rule_size_after(1, words)
    if _TWO_LEVELS.fullmatch(f"{program} {first}"):
        if _SUBCOMMAND.fullmatch(second):
            return 3
        return None
    if first in _RUNNING_VERBS and program != "cargo":
        if second == "run":
            return _rule_size_after(3, words)
        return _rule_size_after(2, words)
    if first != "." and _INTERPRETERS.fullmatch(os.path.basename(first)):
        return _rule_size_after(1, words)  # It may be a wrapper, as in `rlwrap irb`.
    if _SUBCOMMAND.fullmatch(first):
        return 2
    if _TOOLBOXES.fullmatch(program):
        return None
    if _SCRIPT.fullmatch(words[0]):
        return 1
    # An unknown program may be an interpreter, so the rule must spell out what it works on, and all else.
    has_operand = re.match(r"(?!/dev/|/proc/)[^-+]", first)
    if has_operand or _TASKS.fullmatch(program):
        return len(words)
    return None


def _rule_size_after(skipped: int, words: list[str]) -> int | None:
    """The size of the rule where the first words only launch the rest."""
    size = _rule_size(words[skipped:])
    if size is None:
        return None
    return skipped + size


def _names_program(wrapped: tuple[str, ...]) -> bool:
    """Whether these words, after a wrapper, certainly reach the program that it runs."""
    for word in wrapped:
        if word.startswith("-"):
            return False
        if not re.fullmatch(r"[\d.]+[smhd]?|\w+=.*", word):
            return True
    return False


def _could_be_any_flag(word: Word) -> bool:
    return word.kind in ("unknown", "quoted") or (word.kind == "pattern" and word.text[0] in "*?[-")


def _abbreviates(text: str, program: str, risky: str) -> bool:
    """Git and the GNU tools take any start of a long option for the whole."""
    if program not in ("git", "tar", "sort", "make", "man") or not re.match(r"--\w", text):
        return False
    return any(name.startswith(text[2:].partition("=")[0]) for name in re.findall(r"\w[\w-]{3,}", risky))
