"""Whether a command runs unasked, how far it reaches, and which rules the user is offered."""

import os
from dataclasses import dataclass, replace
from typing import Protocol, get_args

from greenroom.core.approval import Reach
from greenroom.core.workspace.fs.paths import within
from greenroom.core.workspace.git.repository import Repository
from greenroom.core.workspace.policy import Policy
from greenroom.core.workspace.shell.rules.assignments import is_assignment
from greenroom.core.workspace.shell.rules.inspection import is_inspection, shows_secret_file
from greenroom.core.workspace.shell.rules.parse import MOST_FOLDERS, SimpleCommand, Unmatchable, parse
from greenroom.core.workspace.shell.rules.programs import covers, narrowest_rule
from greenroom.core.workspace.shell.rules.skim import with_input_spelled_out
from greenroom.core.workspace.shell.rules.store import Rule
from greenroom.core.workspace.shell.rules.work_tree import rewrites_outside
from greenroom.core.workspace.shell.sandbox.layout import hidden_paths, may_write

_REACHES: tuple[Reach, ...] = get_args(Reach)
_MOST_OFFERED = 5


@dataclass(frozen=True)
class Verdict:
    """How a command line may run: with what reach, and whether the user must be asked first."""

    reach: Reach
    reason: str = ""
    """Why the user must be asked, or nothing."""
    offer: tuple[Rule, ...] = ()
    """The rules after which the same command would not ask."""
    whole_tree: bool = False
    """Whether it must be able to write git's whole work tree, of which the workspace is only a part."""

    @property
    def wider(self) -> tuple[Reach, ...]:
        """The reaches that the user may grant instead."""
        grantable: tuple[Reach, ...] = ("network", "unsandboxed")
        return tuple(reach for reach in grantable if _is_wider(reach, self.reach))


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
    stdin: str = "",
) -> Verdict:
    """Decide how a command line may run.

    `wanted` is the wider reach that was asked for. In plan mode, a verdict with a reason is a refusal.
    `stdin` may be a program or a list of files, so a command that gets any is no inspection and fits no rule.
    """
    full_line = with_input_spelled_out(line, stdin)

    def under(policy: Policy) -> Verdict:
        verdict = _by_mode_and_rules(line, wanted, policy, rules, sandboxed=sandboxed, has_input=bool(stdin))
        return _with_work_tree(verdict, full_line, wanted, policy, sandboxed=sandboxed)

    if cover is None or policy.mode != "auto":
        return under(policy)
    if cause := cover.missing():
        verdict = under(replace(policy, mode="edits"))
        if verdict.reason:
            return replace(verdict, reason=f"Undo covers no command here, since {cause}. {verdict.reason}")
        return verdict
    verdict = under(policy)
    if risk := cover.at_risk(full_line):
        reason = f"Undo could not bring back {risk}. {verdict.reason}".strip()
        return replace(verdict, reason=reason, offer=())
    return verdict


def only_looks(line: str, policy: Policy) -> bool:
    """Whether a command line is sure to change no file."""
    try:
        commands = _needing_a_rule(parse(line), policy, sandboxed=True)
    except Unmatchable:
        return False
    return all(command[0].text == "sleep" for command in commands)


def _is_wider(reach: Reach, other: Reach) -> bool:
    return _REACHES.index(reach) > _REACHES.index(other)


def _usual_reach(policy: Policy, *, sandboxed: bool) -> Reach:
    if not sandboxed:
        return "unsandboxed"
    if policy.sandbox_network:
        return "network"
    return "sandboxed"


def _with_work_tree(
    verdict: Verdict, line: str, wanted: Reach | None, policy: Policy, *, sandboxed: bool
) -> Verdict:
    """Git must ask before it rewrites files outside a workspace that is only a part of its work tree."""
    if verdict.reach in ("read-only", "unsandboxed") or not ("git" in line or "gh" in line):
        return verdict
    root = str(policy.root)
    repository = Repository.around(root)
    top = repository.top
    if may_write(policy, top) or not rewrites_outside(line, root, repository):
        return verdict
    # Git would move HEAD and the index, and leave the files that it cannot write as they were.
    reason = f"{_reason_prefix(wanted, sandboxed)}Git may rewrite files outside the workspace"
    if any(within(path, top) for path in hidden_paths(policy)):
        reason += f", in {top}. That holds hidden paths, so it can only run outside the sandbox."
        return Verdict("unsandboxed", reason, whole_tree=True)
    return replace(
        verdict, reason=f"{reason}, so this once it may write all of {top}.", offer=(), whole_tree=True
    )


def _by_mode_and_rules(
    line: str, wanted: Reach | None, policy: Policy, rules: list[Rule], *, sandboxed: bool, has_input: bool
) -> Verdict:
    usual = _usual_reach(policy, sandboxed=sandboxed)
    if wanted and not _is_wider(wanted, usual):
        wanted = None
    if wanted == "unsandboxed":
        return Verdict(wanted, "It would run outside the sandbox, with all of your access.")
    automatic = policy.mode == "auto" and sandboxed and not wanted
    try:
        if has_input:
            raise Unmatchable("is given input")
        commands = _needing_a_rule(parse(line), policy, sandboxed=sandboxed)
    except Unmatchable as obstacle:
        if automatic:
            return Verdict(usual)
        return Verdict(
            wanted or usual, f"{_reason_prefix(wanted, sandboxed)}It {obstacle}, so no rule applies."
        )

    only_inspects = sandboxed and not commands and not wanted
    if only_inspects and not automatic:
        return Verdict("read-only")
    if policy.mode == "plan":
        return Verdict(usual, "Plan mode.")
    network_rules = [rule for rule in rules if rule.network]
    if sandboxed and commands and not _not_allowed(commands, network_rules):
        return Verdict("network")
    if automatic:
        return Verdict(usual)
    prefix = _reason_prefix(wanted, sandboxed)
    if wanted:
        return Verdict(wanted, prefix.strip(), _offer(_not_allowed(commands, network_rules), network=True))
    missing = _not_allowed(commands, rules)
    if not missing:
        return Verdict(usual)
    names = ", ".join(dict.fromkeys(f"`{_name(command)}`" for command in missing[:_MOST_OFFERED]))
    return Verdict(usual, f"{prefix}No rule allows {names}.", _offer(missing, network=False))


def _needing_a_rule(commands: list[SimpleCommand], policy: Policy, *, sandboxed: bool) -> list[SimpleCommand]:
    """The commands that need a rule: all but those that only inspect the workspace."""
    readable = [str(path) for path in (policy.root, *policy.add_dirs)]
    folders = [str(policy.root)]
    needing = []
    for command in commands:
        if shows_secret_file(command, folders):
            raise Unmatchable("names a file that holds secrets")
        if not (sandboxed and is_inspection(command, folders, readable)):
            needing.append(command)
        if command[0].text in ("cd", "pushd"):
            if len(command) != 2 or command[1].kind != "literal" or command[1].text.startswith("-"):
                raise Unmatchable("changes to a folder that is not spelled out")
            # The change may fail or stand in a subshell, so the earlier folders remain possible.
            folders += [os.path.normpath(os.path.join(folder, command[1].text)) for folder in folders]
            folders = list(dict.fromkeys(folders))
            if len(folders) > MOST_FOLDERS:
                raise Unmatchable("changes folder too often to follow")
    return needing


def _not_allowed(commands: list[SimpleCommand], rules: list[Rule]) -> list[SimpleCommand]:
    return [command for command in commands if not any(covers(rule.words, command) for rule in rules)]


def _offer(commands: list[SimpleCommand], *, network: bool) -> tuple[Rule, ...]:
    found = dict.fromkeys(map(narrowest_rule, commands))
    if None in found or len(found) > _MOST_OFFERED:
        return ()
    return tuple(Rule(words, network) for words in found if words)


def _name(command: SimpleCommand) -> str:
    program = next(word.text for word in command if not is_assignment(word.text))
    return " ".join(narrowest_rule(command) or [program])


def _reason_prefix(wanted: Reach | None, sandboxed: bool) -> str:
    if wanted:
        return "It asks for the network. "
    if not sandboxed:
        return "No sandbox is enforced. "
    return ""
