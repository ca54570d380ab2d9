"""Choosing the model and its effort in the workbench. No request is sent."""

import pytest

from greenroom.core.service.options import SessionOptions
from greenroom.core.settings import load_settings
from greenroom.tui.sources.live import LiveSource
from tests.support.workbench import workbench

CLAUDE = "anthropic/claude-sonnet-4-6"


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up-key-0123456789")
    return LiveSource(SessionOptions(tmp_path, model=CLAUDE))


async def test_the_picker_sets_the_effort_with_the_model(source, tmp_path):
    async with workbench(source, (80, 24)) as screen:
        await screen.press("ctrl+l")
        await screen.sees("[default] low  medium  high  max")
        await screen.type("openai/gpt-5.5")
        await screen.press("right", "right", "right", "left")
        await screen.sees("none [low] medium")
        await screen.press("ctrl+d")
        await screen.sees("gpt-5.5 (low)")
        await screen.until(lambda: load_settings(tmp_path).effort == "low")


async def test_a_model_that_is_not_listed_can_be_typed_in_full_and_offers_no_effort(source):
    async with workbench(source) as screen:
        await screen.press("ctrl+l")
        await screen.type("openai/gpt-4")
        await screen.sees("as typed", "No choice of effort")
        await screen.type("\n/effort\n")
        await screen.sees("There is no choice of effort for openai/gpt-4.")


async def test_the_command_takes_a_level_or_offers_those_of_the_model(source):
    async with workbench(source) as screen:
        await screen.type("/effort high\n")
        await screen.sees(f"{CLAUDE} (high)")
        await screen.type("/effort\n")
        await screen.sees("› high")
        assert "xhigh" not in screen.text
        await screen.press("up", "enter")
        await screen.sees(f"{CLAUDE} (medium)")
        await screen.type("/effort lots\n")
        await screen.sees("There is no effort 'lots'")
