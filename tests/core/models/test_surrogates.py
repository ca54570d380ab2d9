"""An emoji whose halves come in two chunks."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from greenroom.core import CodeActAgent, DevToolset, LiteLLMModel, Workspace, events
from greenroom.core.models.surrogates import SurrogateJoiner
from tests.support.agents import logged, script
from tests.support.provider import Provider, Reply

HALVES = "\ud83d\ude00"


@pytest.mark.parametrize("name", ["openai/mock", "anthropic/claude-x", "gemini/mock", "ollama_chat/mock"])
async def test_the_emoji_reaches_the_file_and_the_answer(tmp_path, name):
    write = script(f'call_tool("write_file", {{"path": "a.txt", "content": "{HALVES}"}})')
    replies = [Reply(write, piece=1), Reply(f"{HALVES} \ud83d", reasoning=HALVES, piece=1)]
    with Provider(replies) as provider:
        address = provider.url if name.startswith("openai") else provider.origin
        model = LiteLLMModel(name, api_base=address, api_key="k")
        async with Workspace(tmp_path, mode="edits", allow_bash=False) as workspace:
            outcome = await CodeActAgent(name="a", model=model, toolsets=[DevToolset(workspace)]).run("go")
    assert (tmp_path / "a.txt").read_text(encoding="utf-8") == "😀"
    assert outcome.value == "😀 \\ud83d"
    chunks = logged(outcome.session, events.ReplyChunk)
    assert "".join(chunk.text for chunk in chunks if chunk.kind == "reasoning") == "😀"


@given(st.text("a\ufeffé😀𝄞"), st.integers(1, 4))
def test_any_cut_gives_the_same_text(text, size):
    data = text.encode("utf-16-le")
    units = "".join(chr(int.from_bytes(data[at : at + 2], "little")) for at in range(0, len(data), 2))
    joiner = SurrogateJoiner()
    assert "".join(joiner.feed(units[at : at + size]) for at in range(0, len(units), size)) == text
