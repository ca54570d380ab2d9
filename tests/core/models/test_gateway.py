"""The life of the process that runs litellm."""

import asyncio
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, suppress
from pathlib import Path

import psutil
import pytest

from greenroom.core.events import ModelRetry
from greenroom.core.models.model import Delta, Message, ModelRequest
from tests.support.provider import Provider, Reply
from tests.support.provider_client import HELLO, KEY, MODELS, hear, model_for

# It asks in every wire format, forks, and then waits to be killed.
PARENT = """
import asyncio, os, sys
sys.path.append(sys.argv[1])
from greenroom.core.models.litellm_model import LiteLLMModel
from tests.support.provider_client import MODELS, hear
for wire, name in MODELS.items():
    model = LiteLLMModel(name, api_base=sys.argv[2] + ("/v1" if wire == "openai" else ""))
    model.warm()
    assert asyncio.run(hear(model)).text == "a"
try:
    asyncio.run(hear(LiteLLMModel("zzzzqq")))
except Exception:
    assert "litellm" not in sys.modules
    if os.fork():
        print("done", flush=True)
    sys.stdin.read()
"""


def gateway_of(pid):
    found = []
    for child in psutil.Process(pid).children():
        with suppress(psutil.Error):
            found += [child] if "greenroom.core.models.gateway.server" in child.cmdline() else []
    [gateway] = found
    return gateway


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_one_process_serves_many_loops_and_threads_at_once(provider):
    provider.add(Reply("never ends", end="hang"))
    provider.then = lambda request: Reply(request.messages[0]["content"], piece=50)

    def echo(number):
        text = " ".join(str(number * n) for n in range(500))
        assert asyncio.run(hear(model_for(provider), ModelRequest([Message("user", text)]))).text == text

    async def beside_an_open_request():
        async with aclosing(model_for(provider).stream(HELLO)) as pieces:
            await anext(pieces)
            with ThreadPoolExecutor(4) as threads:
                list(threads.map(echo, range(1, 9)))

    asyncio.run(beside_an_open_request())
    assert gateway_of(os.getpid())


@pytest.mark.parametrize("wire", MODELS)
async def test_cancelling_hangs_up_on_the_provider(provider, wire):
    provider.add(Reply("a", end="hang"), "next")
    model = model_for(provider, wire)
    task = asyncio.create_task(hear(model))
    request = await asyncio.to_thread(provider.wait_for, 1)
    task.cancel()
    assert await asyncio.to_thread(request.abandoned.wait, 30)
    assert (await hear(model)).text == "next"


async def test_a_request_larger_than_a_pipe_arrives_whole(provider):
    provider.add("a")
    await hear(model_for(provider), ModelRequest([Message("user", "é" * 2_000_000)]))
    assert provider.requests[0].messages[0]["content"] == "é" * 2_000_000


async def test_a_gateway_that_dies_in_mid_stream_is_restarted(provider):
    provider.add(Reply("half", end="hang"), "whole")
    async with aclosing(model_for(provider).stream(HELLO)) as pieces:
        assert await anext(pieces) == Delta("half")
        gateway_of(os.getpid()).kill()
        assert isinstance(await anext(pieces), ModelRetry)
        # Asked and cancelled while litellm is loading again, this one must never be sent.
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(hear(model_for(provider)), 0.05)
        assert await anext(pieces) == Delta("whole")
    assert len(provider.requests) == 2


def test_the_gateway_keeps_to_itself_and_ends_with_its_parent(provider, tmp_path):
    provider.then = "a"
    (tmp_path / "litellm.py").write_text("raise SystemExit")
    (tmp_path / ".env").write_text("OPENAI_API_KEY=from-the-workspace")
    with Provider() as elsewhere:
        diverted = dict.fromkeys(("http_proxy", "https_proxy", "OLLAMA_API_BASE"), elsewhere.origin)
        with subprocess.Popen(
            [
                sys.executable,
                "-P",
                "-Wignore:This process",
                "-c",
                PARENT,
                str(Path(__file__).parents[3]),
                provider.origin,
            ],
            cwd=tmp_path,
            env={**os.environ, **diverted, "no_proxy": "", "NO_PROXY": "", "ANTHROPIC_API_KEY": KEY},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as parent:
            assert parent.stdout.readline() == "done\n"
            gateway = gateway_of(parent.pid)
            assert KEY not in str(gateway.environ()) + str(gateway.cmdline())
            parent.kill()
            deadline = time.monotonic() + 30
            while not has_ended(gateway):
                assert time.monotonic() < deadline
                time.sleep(0.01)
            assert parent.communicate()[0] == ""
        assert [request.path for request in elsewhere.requests + elsewhere.other_requests] == []
    assert "from-the-workspace" not in str(provider.requests[0].headers)
    assert provider.requests[1].headers["x-api-key"] == KEY


def test_a_broken_installation_is_named(provider, tmp_path):
    (tmp_path / "litellm.py").write_text("raise ImportError('a part is missing')")
    code = (
        "import asyncio, sys; from tests.support.provider_client import *;"
        "asyncio.run(hear(LiteLLMModel('openai/mock', api_base=sys.argv[1])))"
    )
    path = os.pathsep.join([str(tmp_path), str(Path(__file__).parents[3])])
    ended = subprocess.run(
        [sys.executable, "-c", code, provider.url],
        env={**os.environ, "PYTHONPATH": path},
        capture_output=True,
    )
    assert b"ModelError: Cannot load litellm: ImportError: a part is missing." in ended.stderr
