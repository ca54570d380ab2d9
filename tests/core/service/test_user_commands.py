"""The commands that the user types, through the session controller."""

import asyncio
import os
import shutil

import pytest

from greenroom.core import GreenroomError, ScriptedModel
from greenroom.core import events as e
from greenroom.core.folders import data_folder
from greenroom.core.service.controller import SessionController
from greenroom.core.service.options import SessionOptions
from tests.support.shell import until

TOKEN = "kq83Zp1vXw72LmNa09Tb"


def bash(command):
    return f"```python\ncall_tool('bash', {{'command': {command!r}}})\n```"


@pytest.fixture
def root(tmp_path):
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


@pytest.fixture
async def opened(root):
    controllers = []

    async def opened(*replies, **options):
        model = ScriptedModel(replies)
        controllers.append(SessionController(SessionOptions(root, mode="auto", **options), model=model))
        await controllers[-1].open()
        return controllers[-1], model

    yield opened
    for controller in controllers:
        await controller.aclose()


def logged(controller, kind=e.Event):
    return [entry.event for entry in controller.log_page().entries if isinstance(entry.event, kind)]


def shown(controller):
    return "".join(event.text for event in logged(controller, e.CallProgress))


async def test_it_has_the_users_environment_and_no_sandbox_and_is_masked(opened, monkeypatch):
    monkeypatch.setenv("MY_COLOUR", "teal")
    monkeypatch.setenv("MY_API_TOKEN", TOKEN)
    controller, model = await opened(bash("echo model: $MY_COLOUR."), "Seen.")
    await controller.run_command(f"echo $MY_COLOUR $MY_API_TOKEN {TOKEN}; touch {data_folder()}/mine new")
    assert (data_folder() / "mine").exists()
    assert [file.path for event in logged(controller, e.FilesChanged) for file in event.files] == ["new"]
    await controller.send("look")
    assert "teal" in repr(model.requests[0]) and "model: .\n" in shown(controller)
    assert TOKEN not in repr([model.requests, logged(controller)])


async def test_beside_a_run_its_changes_are_not_the_models(opened, root):
    waiting = "echo a > models; sleep 0.03; echo began; until [ -e go ]; do sleep 0.02; done # tidied"
    controller, model = await opened(bash(waiting), "Done.")
    run = asyncio.create_task(controller.send("work"))
    await until(lambda: "began" in shown(controller))
    assert await controller.run_command("echo mine > users; touch tid''ied; echo said-$((1+1))") == "done"
    assert not logged(controller, e.ModelTold)
    lasting = asyncio.create_task(controller.run_command("touch go; sleep 100"))
    assert await run == "done"
    assert "said-2" in repr(model.requests[1])

    assert (await controller.status()).activity.kind == "command"
    with pytest.raises(GreenroomError, match="until your command has ended"):
        await controller.undo()
    await controller.stop()
    assert await lasting == "cancelled"
    await controller.undo()
    assert sorted(os.listdir(root)) == ["go", "tidied", "users"]


async def test_only_a_command_that_reads_keys_gets_the_terminal(opened, monkeypatch):
    monkeypatch.setenv("MY_API_TOKEN", TOKEN)
    controller, _ = await opened()
    wanted = []
    await controller.run_command("[ -t 0 -a -t 1 ] && echo one; sleep 100 &", wanted.append)
    assert not wanted and shown(controller) == "one\n"

    drawing = r"printf '\033[?1049hdrawn\033[?1049l'"
    asking = f"{drawing}; read -sp 'Word? ' word; echo ${{#word}} $MY_API_TOKEN"
    command = asyncio.create_task(controller.run_command(asking, wanted.append))
    await until(lambda: wanted)
    user, terminal = os.openpty()
    with open(user, "r+b", buffering=0) as user, open(terminal):
        attached = asyncio.create_task(asyncio.to_thread(wanted[0].attach, terminal, terminal))
        seen = b""
        while b"Word? " not in seen:
            seen += await asyncio.to_thread(user.read, 999)
        user.write(b"\x1a")  # Ctrl+Z must not leave it stopped.
        user.write(b"hidden\r")
        await asyncio.gather(command, attached)
    assert b"drawn" in seen
    assert shown(controller).startswith("one\nWord? 6 ")
    assert not any(text in shown(controller) for text in ("drawn", "hidden", TOKEN))


async def test_one_that_a_crash_cut_off_is_named_and_not_run_again(opened, tmp_path):
    controller, _ = await opened()
    command = asyncio.create_task(controller.run_command("echo began; sleep 100"))
    await until(lambda: shown(controller))
    shutil.copytree(data_folder(), tmp_path / "at the crash")
    await controller.aclose()
    await command
    shutil.rmtree(data_folder())
    shutil.move(tmp_path / "at the crash", data_folder())

    resumed, _ = await opened(resume=controller.last_session)
    assert [event.cut_off for event in logged(resumed, e.CallFinished)] == ["unknown"]
    assert "Outcome unknown" in logged(resumed, e.Notice)[0].text
