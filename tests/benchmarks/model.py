"""What the gateway adds to a bare litellm script, against a scripted provider that answers at once.

python -m tests.benchmarks.model
"""

import asyncio
import os
import subprocess
import sys
import time
from statistics import median

from greenroom.core.models.litellm_model import LiteLLMModel
from greenroom.core.models.model import Message, ModelRequest
from tests.support.provider import Provider, Reply
from tests.support.provider_client import MODELS, hear, model_for

LAUNCHES = 5
TURNS = (1, 100, 1000)
BARE = """
import sys, litellm
messages = [{"role": "user", "content": "Hello"}]
list(litellm.completion("openai/mock", messages, api_base=sys.argv[1], api_key="k", stream=True))
"""
OURS = """
import sys, asyncio
from greenroom.core.models.litellm_model import LiteLLMModel
from greenroom.core.models.model import Message, ModelRequest
async def main():
    model = LiteLLMModel("openai/mock", api_base=sys.argv[1])
    async for _ in model.stream(ModelRequest([Message("user", "Hello")])):
        pass
asyncio.run(main())
"""


def history(turns):
    """A prompt of 8 KB, and 2 KB a turn."""
    messages = [Message("system", "Write scripts. " * 550)]
    for turn in range(turns):
        messages += [Message("assistant", f"x = {turn}\n" * 60), Message("user", f"line {turn}\n" * 170)]
    return ModelRequest([messages[0], Message("user", "Hello"), *messages[1:]])


def launches(provider):
    seconds = {BARE: [], OURS: []}
    for _ in range(LAUNCHES):
        for code, times in seconds.items():
            start = time.monotonic()
            subprocess.run([sys.executable, "-P", "-c", code, provider.url], check=True)
            times.append(provider.requests[-1].at - start)
    bare, ours = median(seconds[BARE]), median(seconds[OURS])
    print(f"launch to first request: {ours:.2f} s, bare {bare:.2f} s, {ours / bare:.2f}x")


async def timed(provider, ask, runs=15):
    """Milliseconds until the provider has the request, and until the reply has ended."""
    sent, ended = [], []
    for _ in range(runs):
        start = time.monotonic()
        await ask()
        ended.append(time.monotonic() - start)
        sent.append(provider.requests.pop().at - start)
        await asyncio.sleep(0.02)
    return median(sent) * 1000, median(ended) * 1000


async def warming(provider):
    model = model_for(provider)
    model.warm()
    worst, until = 0.0, time.monotonic() + 8
    while (start := time.monotonic()) < until:
        await asyncio.sleep(0.001)
        worst = max(worst, time.monotonic() - start)
    print(f"longest stall of the event loop while litellm loads: {worst * 1000:.0f} ms")
    sent, _ = await timed(provider, lambda: hear(model), runs=1)
    print(f"first request once warm: {sent:.0f} ms")


async def beside_litellm(provider, label, model, request, runs=15):
    import litellm

    async def bare():
        messages = [{"role": message.role, "content": message.content} for message in request.messages]
        options = {"api_base": model.api_base, "api_key": "k", "stream_options": {"include_usage": True}}
        async for _ in await litellm.acompletion(model.name, messages, stream=True, **options):
            pass

    sent, ended = await timed(provider, lambda: hear(model, request), runs)
    bare_sent, bare_ended = await timed(provider, bare, runs)
    print(
        f"{label:<22} to the request {sent:5.1f} ms (bare {bare_sent:5.1f}),"
        f" to the end {ended:6.1f} ms (bare {bare_ended:6.1f}, {ended / bare_ended:.2f}x)"
    )


async def requests(provider):
    await warming(provider)
    for wire in MODELS:
        for turns in TURNS:
            await beside_litellm(
                provider, f"{wire}, {turns} turns", model_for(provider, wire), history(turns)
            )
    model = LiteLLMModel("openai/mock", api_base=provider.url)
    for chunks in (1000, 10_000):
        provider.then = Reply("".join(f"{number:05}" for number in range(chunks)), piece=5)
        await beside_litellm(provider, f"{chunks} chunks", model, history(1), runs=3)


def main():
    os.environ.update(
        LITELLM_OFFLINE_MODE="True", LITELLM_LOCAL_MODEL_COST_MAP="True", LITELLM_MODE="PRODUCTION"
    )
    with Provider(then="Done.") as provider:
        launches(provider)
        asyncio.run(requests(provider))


if __name__ == "__main__":
    main()
