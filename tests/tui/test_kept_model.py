"""A session's conversation goes to no other provider unasked."""

from contextlib import aclosing

import pytest

from greenroom.core import events as e
from greenroom.core.service.controller import SessionController
from greenroom.core.service.options import SessionOptions
from greenroom.core.service.stores import store_for
from greenroom.tui.sources.live import LiveSource
from tests.support.provider import Provider
from tests.support.workbench import workbench


@pytest.fixture
def root(tmp_path):
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


@pytest.fixture
def hosted(monkeypatch):
    """Plays the provider whose key is in the environment."""
    with Provider(then="From the hosted one.") as provider:
        monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up-key-0123456789")
        monkeypatch.setenv("ANTHROPIC_BASE_URL", provider.origin)
        yield provider


@pytest.fixture(params=["flags", "environment"])
async def local(request, root, hosted, monkeypatch):
    """The server and the id of a session that ran on a local model."""
    with Provider(["Begun."], then="From the local one.") as provider:
        with monkeypatch.context() as launch:
            options = SessionOptions(root, model="openai/local", api_base=provider.url)
            if request.param == "environment":
                launch.setenv("GREENROOM_MODEL", "openai/local")
                launch.setenv("OPENAI_BASE_URL", provider.url)
                options = SessionOptions(root)
            async with aclosing(SessionController(options)) as controller:
                await controller.send("private")
        yield provider, controller.last_session


async def test_a_session_that_is_open_elsewhere_lends_its_model_to_the_new_one(root, hosted, local):
    with store_for(root).open(local[1]):
        async with workbench(LiveSource(SessionOptions(root, continue_=True))) as screen:
            await screen.sees("another Greenroom", "openai/local")
            await screen.type("/new\nmore\n")
            await screen.sees("From the local one.")
    assert hosted.requests == []


async def test_a_session_and_its_fork_keep_their_model(root, local):
    provider, id = local
    for wanted in (id, store_for(root).fork(id)):
        async with aclosing(SessionController(SessionOptions(root, resume=wanted))) as controller:
            resumed = await controller.settings()
        async with aclosing(SessionController(SessionOptions(root))) as controller:
            assert (await controller.status()).model.startswith("anthropic/")
            assert await controller.switch_session(wanted) == "openai/local"
            switched = await controller.settings()
            await controller.send("more")
            [result] = await controller.entries(e.FinalResult, last=1)
            assert result.event.value == "From the local one."
        for in_force in (resumed, switched):
            assert (in_force.model_name, in_force.settings.api_base) == ("openai/local", provider.url)


async def test_a_fork_has_the_model_that_was_just_chosen(root, hosted):
    async with aclosing(SessionController(SessionOptions(root))) as controller:
        await controller.send("hello")
        await controller.set_model("openai/other")
        await controller.switch_session(await controller.fork_session())
        assert (await controller.status()).model == "openai/other"


async def test_after_a_damaged_session_the_user_chooses(root, hosted):
    with store_for(root).create() as session:
        session.record(e.UserMessage("private"))
    (store_for(root).folder / f"{session.id}.session").write_bytes(b"damaged" * 999)
    async with workbench(LiveSource(SessionOptions(root, continue_=True))) as screen:
        await screen.sees("model is unknown", "no model")
        await screen.type("more\n")
        await screen.until(lambda: screen.app.screen is not screen.main_screen)
    assert hosted.requests == []


async def test_a_released_session_that_names_another_model_waits_for_a_choice(root, hosted):
    with store_for(root).create() as session:
        session.record(e.UserMessage("private"), e.RunStarted("greenroom", "openai/local", {}))
    async with aclosing(SessionController(SessionOptions(root, continue_=True))) as controller:
        assert await controller.send("more") == "failed"
        [stop] = await controller.entries(e.RunStopped)
    assert "ran on openai/local" in stop.event.message and hosted.requests == []


async def test_a_session_keeps_the_address_that_ollama_host_gave_it(root, monkeypatch):
    with Provider(then="From the first.") as first:
        monkeypatch.setenv("OLLAMA_HOST", first.origin)
        async with aclosing(SessionController(SessionOptions(root, model="ollama/mock"))) as controller:
            await controller.send("private")
        monkeypatch.delenv("OLLAMA_HOST")
        async with aclosing(SessionController(SessionOptions(root, continue_=True))) as controller:
            assert (await controller.settings()).settings.api_base == first.origin
