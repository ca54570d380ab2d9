"""The `bash` tool's review, and what it does with the user's answer."""

import pytest

from greenroom.core.approval import Ask
from greenroom.core.errors import ConfigurationError
from greenroom.core.workspace.shell.rules.store import rules_file
from tests.support.shell import ShellSession


@pytest.fixture
async def asking(open_shell):
    return await open_shell(mode="ask")


async def test_the_review_says_what_would_run_and_what_is_on_offer(asking):
    assert await asking.review("touch m") == Ask(
        reason="No rule allows `touch`.",
        command="touch m",
        reach="sandboxed",
        wider=("network", "unsandboxed"),
        rules=("touch",),
    )


async def test_no_rule_or_inspection_lets_a_command_with_stdin_run_unasked(open_shell):
    session = await open_shell(mode="ask", allow=("bash", "python", "xargs", "patch", "network: make"))
    for command in ("bash", "python", "xargs", "patch -p1", "make", "cat", "git log"):
        assert not (await session.review(command)).reason
        ask = await session.review(command, stdin="touch m")
        assert (ask.reason, ask.rules, ask.reach) == (
            "It is given input, so no rule applies.",
            (),
            "sandboxed",
        )
    with pytest.raises(PermissionError, match="is given input"):
        await session.run("bash", stdin="touch m")
    await session.approve("touch m", {"stdin": "x"}, always="session")
    assert (await session.review("touch m")).reason
    session.policy.mode = "plan"
    with pytest.raises(PermissionError, match="Plan mode"):
        await session.review("cat", stdin="x")
    session.policy.mode = "auto"
    ask = await session.review("make", stdin="x")
    assert (ask.reason, ask.reach) == ("", "sandboxed")


async def test_a_command_that_takes_names_from_a_pipe_is_no_inspection(asking):
    for command in ("git show --stdin", "wc --files0-from=-", "sort --files0-from=-", "find -files0-from -"):
        assert (await asking.review(f"echo HEAD:.env | {command}")).reason, command


async def test_the_mode_is_read_at_each_call(asking):
    with pytest.raises(PermissionError, match="approval"):
        await asking.run("touch m")
    asking.policy.mode, asking.policy.allow = "plan", ("touch",)
    with pytest.raises(PermissionError, match="Plan mode"):
        await asking.review("touch m")
    assert (await asking.run("ls"))["stdout"] == ""
    asking.policy.mode = "auto"
    assert (await asking.run("echo > n; ls"))["stdout"] == "n\n"


async def test_a_command_does_not_run_if_the_mode_narrowed_after_its_review(open_shell):
    session = await open_shell(mode="auto")
    assert not (await session.review("touch m")).reason
    session.policy.mode = "ask"
    with pytest.raises(PermissionError, match="has not run"):
        await session.bash.handler({"command": "touch m"}, session.context(None))


async def test_the_users_own_command_runs_in_plan_mode(open_shell):
    session = await open_shell(mode="plan")
    assert (await session.approve("touch m"))["exit_code"] == 0


@pytest.mark.parametrize(("always", "elsewhere"), [("session", False), ("project", True)])
async def test_always_ends_the_asking(asking, always, elsewhere):
    await asking.approve("touch m && mkdir d", always=always)
    assert not (await asking.review("touch m && mkdir d")).reason
    other_session = ShellSession(asking.policy, asking.shell)
    assert (not (await other_session.review("touch n")).reason) == elsewhere
    assert sorted(path.name for path in asking.root.iterdir()) == ["d", "m"]


async def test_always_adds_nothing_that_was_not_on_offer(asking):
    await asking.approve("sh -c true", always="project")
    await asking.approve("touch m", {"reach": "unsandboxed"}, always="project")
    assert (await asking.review("sh -c true")).reason and (await asking.review("touch m")).reason


async def test_the_network_can_be_granted_as_a_rule_and_unsandboxed_cannot(asking):
    await asking.approve("touch m", always="session", reach="network")
    await asking.approve("mkdir d", always="session", reach="unsandboxed")
    assert await asking.review("touch n", reach="network") == Ask(
        command="touch n", reach="network", wider=("unsandboxed",)
    )
    ask = await asking.review("mkdir e")
    assert (ask.reason, ask.reach) == ("", "sandboxed")


async def test_a_network_rule_goes_to_no_command_but_those_on_offer(asking):
    asking.policy.allow = ("mkdir",)
    assert (await asking.review("mkdir d && touch m")).rules == ("touch",)
    await asking.approve("mkdir d && touch m", always="session", reach="network")
    assert (await asking.review("mkdir e")).reach == "sandboxed"


async def test_without_a_sandbox_commands_ask_and_say_why(open_shell):
    session = await open_shell("off", mode="auto")
    assert (await session.shell.enforcement()).label == "unsandboxed"
    ask = await session.review("ls")
    assert (ask.reach, ask.wider) == ("unsandboxed", ()) and "No sandbox" in ask.reason
    with pytest.raises(PermissionError, match="No sandbox works"):
        await session.approve("ls", reach="sandboxed")


async def test_a_damaged_rules_file_is_named_and_kept(asking):
    await asking.approve("touch m", always="project")
    rules_file(asking.root).write_text('["touch",')
    with pytest.raises(ConfigurationError, match=r"rules\.json cannot be read"):
        await asking.review("touch m")
    assert rules_file(asking.root).read_text() == '["touch",'
