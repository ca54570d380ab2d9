"""Whether a command runs unasked, how far it reaches, and which rules the user is offered."""

import os
from dataclasses import dataclass, replace
from typing import Protocol, get_args

from greenroom.core.approval import Reach
from greenroom.core.workspace.fs.paths import within
from greenroom.core.workspace.git.repository import Repository
from greenroom.core.workspace.policy import Policy
from greenroom.core.workspace.shell.rules.book import Rule
from greenroom.core.workspace.shell.rules.inspection import is_inspection, shows_secret_file
from greenroom.core.workspace.shell.rules.parse import MOST_FOLDERS, SimpleCommand, Unmatchable, parse
from greenroom.core.workspace.shell.rules.programs import covers, narrowest_rule
from greenroom.core.workspace.shell.rules.work_tree import rewrites_outside
from greenroom.core.workspace.shell.sandbox.layout import hidden_paths, may_write

_REACHES: tuple[Reach, ...] = get_args(Reach)
_MOST_OFFERED = 5


@dataclass(frozen=True)
class Verdict:
    reach: Reach
    reason: str = ""
    """Why the user must be asked, or nothing."""
    offer: tuple[Rule, ...] = ()
    """The rules after which the same command would not ask."""
    whole_tree: bool = False
    """Whether it must be able to write git's whole work tree, of which the workspace is only a part."""

    @property
    def wider(self) -> tuple[Reach, ...]:
        return tuple(reach for reach in _REACHES[2:] if _REACHES.index(reach) > _REACHES.index(self.reach))


class UndoCover(Protocol):
    """What undo could not bring back, which `auto` must ask about."""

    def missing(self) -> str:
        """Why nothing that commands do here can be undone, if that is so."""
        ...

    def at_risk(self, line: str) -> str:
        """What a command line shows that it would destroy for good, in words, or nothing."""
        ...


def judge(
    line: str,
    wanted: Reach | None,
    policy: Policy,
    rules: list[Rule],
    *,
    sandboxed: bool,
    cover: UndoCover | None = None,
) -> Verdict:
    """`wanted` is the wider reach that was asked for. In plan mode, a verdict with a reason is a refusal."""
    if cover is None or policy.mode != "auto":
        return _with_work_tree(line, wanted, policy, rules, sandboxed=sandboxed)
    if excuse := cover.missing():
        verdict = _with_work_tree(line, wanted, replace(policy, mode="edits"), rules, sandboxed=sandboxed)
        if verdict.reason:
            return replace(verdict, reason=f"Undo covers no command here, since {excuse}. {verdict.reason}")
        return verdict
    verdict = _with_work_tree(line, wanted, policy, rules, sandboxed=sandboxed)
    if risk := cover.at_risk(line):
        return replace(
            verdict, reason=f"Undo could not bring back {risk}. {verdict.reason}".strip(), offer=()
        )
    return verdict


def only_looks(line: str, policy: Policy) -> bool:
    """Whether a command line is sure to change no file."""
    try:
        return all(command[0].text == "sleep" for command in _acting(parse(line), policy, sandboxed=True))
    except Unmatchable:
        return False


def _with_work_tree(
    line: str, wanted: Reach | None, policy: Policy, rules: list[Rule], *, sandboxed: bool
) -> Verdict:
    """Git must ask before it rewrites files outside a workspace that is only a part of its work tree."""
    verdict, root = _by_mode_and_rules(line, wanted, policy, rules, sandboxed=sandboxed), str(policy.root)
    if verdict.reach in ("read-only", "unsandboxed") or not ("git" in line or "gh" in line):
        return verdict
    repository = Repository.around(root)
    if may_write(policy, top := repository.top) or not rewrites_outside(line, root, repository):
        return verdict
    # Git would move HEAD and the index, and leave the files that it cannot write as they were.
    reason = f"{_situation(wanted, sandboxed)}Git may rewrite files outside the workspace"
    if any(within(path, top) for path in hidden_paths(policy)):
        reason += f", in {top}. That holds hidden paths, so it can only run outside the sandbox."
        return Verdict("unsandboxed", reason, whole_tree=True)
    return replace(
        verdict, reason=f"{reason}, so this once it may write all of {top}.", offer=(), whole_tree=True
    )


def _by_mode_and_rules(
    line: str, wanted: Reach | None, policy: Policy, rules: list[Rule], *, sandboxed: bool
) -> Verdict:
    usual: Reach = "unsandboxed" if not sandboxed else "network" if policy.sandbox_network else "sandboxed"
    if wanted and _REACHES.index(wanted) <= _REACHES.index(usual):
        wanted = None
    if wanted == "unsandboxed":
        return Verdict(wanted, "It would run outside the sandbox, with all of your access.")
    automatic = policy.mode == "auto" and sandboxed and not wanted
    try:
        commands = _acting(parse(line), policy, sandboxed=sandboxed)
    except Unmatchable as obstacle:
        if automatic:
            return Verdict(usual)
        return Verdict(wanted or usual, f"{_situation(wanted, sandboxed)}It {obstacle}, so no rule applies.")

    if policy.mode == "plan":
        return (
            Verdict("read-only") if sandboxed and not (commands or wanted) else Verdict(usual, "Plan mode.")
        )
    if not commands and sandboxed and not wanted:
        return Verdict(usual if automatic else "read-only")
    if sandboxed and commands and not _uncovered(commands, [rule for rule in rules if rule.network]):
        return Verdict("network")
    if automatic:
        return Verdict(usual)
    missing = _uncovered(commands, [rule for rule in rules if rule.network or not wanted])
    if not (missing or wanted):
        return Verdict(usual)
    names = ", ".join(dict.fromkeys(f"`{_name(command)}`" for command in missing[:_MOST_OFFERED]))
    reason = _situation(wanted, sandboxed) + ("" if wanted else f"No rule allows {names}.")
    return Verdict(wanted or usual, reason.strip(), _offer(missing, network=bool(wanted)))


def _acting(commands: list[SimpleCommand], policy: Policy, *, sandboxed: bool) -> list[SimpleCommand]:
    """The commands that need a rule: all but those that only inspect the workspace."""
    readable = [str(path) for path in (policy.root, *policy.add_dirs)]
    folders, acting = [str(policy.root)], []
    for command in commands:
        if shows_secret_file(command, folders):
            raise Unmatchable("names a file that holds secrets")
        if not (sandboxed and is_inspection(command, folders, readable)):
            acting.append(command)
        if command[0].text in ("cd", "pushd"):
            if len(command) != 2 or command[1].kind != "literal" or command[1].text.startswith("-"):
                raise Unmatchable("changes to a folder that is not spelled out")
            # The change may fail or stand in a subshell, so the earlier folders remain possible.
            folders += [os.path.normpath(os.path.join(folder, command[1].text)) for folder in folders]
            if len(folders := list(dict.fromkeys(folders))) > MOST_FOLDERS:
                raise Unmatchable("changes folder too often to follow")
    return acting


def _uncovered(commands: list[SimpleCommand], rules: list[Rule]) -> list[SimpleCommand]:
    return [command for command in commands if not any(covers(rule.words, command) for rule in rules)]


def _offer(commands: list[SimpleCommand], *, network: bool) -> tuple[Rule, ...]:
    found = dict.fromkeys(map(narrowest_rule, commands))
    if None in found or len(found) > _MOST_OFFERED:
        return ()
    return tuple(Rule(words, network) for words in found if words)


def _name(command: SimpleCommand) -> str:
    return " ".join(narrowest_rule(command) or [command[0].text])


def _situation(wanted: Reach | None, sandboxed: bool) -> str:
    return "It asks for the network. " if wanted else "" if sandboxed else "No sandbox is enforced. "
