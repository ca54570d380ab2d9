"""Greenroom contacts nothing but what the user configured."""

from urllib.parse import urlsplit

import pytest

from tests.support.agents import script
from tests.support.command import greenroom
from tests.support.contacts import watch_contacts
from tests.support.provider import Provider


@pytest.mark.parametrize(
    ("model", "path"),
    [
        ("openai/gpt-4o", "/v1"),
        ("anthropic/claude-sonnet-5-5", ""),
        ("gemini/mock", ""),
        ("ollama/llama3", ""),
    ],
)
def test_a_run_reaches_only_its_model_and_brings_the_projects_conventions(tmp_path, monkeypatch, model, path):
    (tmp_path / "AGENTS.md").write_text("Answer in {haiku}.")
    (tmp_path / ".greenroom/commands").mkdir(parents=True)
    (tmp_path / ".greenroom/commands/review.md").write_text("Review $1 closely.")
    monkeypatch.setenv("MISTRAL_API_KEY", "a-key-of-a-provider-that-was-not-chosen")
    with Provider([script("call_tool('bash', {'command': 'ls'})"), "Fine."]) as provider:
        contacts = watch_contacts(tmp_path / "watch", monkeypatch, provider)
        flags = ["--model", model, "--api-base", provider.origin + path]
        assert greenroom("run", *flags, "/review a.py", cwd=tmp_path).stdout == "Fine.\n"
    assert contacts() == {urlsplit(provider.origin).netloc}
    assert all(text in provider.requests[0].raw for text in (b"Answer in {haiku}.", b"Review a.py closely."))


def test_with_no_model_nothing_is_looked_for(tmp_path, monkeypatch):
    contacts = watch_contacts(tmp_path / "watch", monkeypatch)
    assert "--model" in greenroom("run", "hello", cwd=tmp_path, status=2).stderr
    greenroom("doctor", cwd=tmp_path, status=1)
    assert contacts() == set()


def test_the_watch_sees_what_the_gateway_tries(tmp_path, monkeypatch):
    with Provider(["OK"]) as provider:
        contacts = watch_contacts(tmp_path / "watch", monkeypatch)
        greenroom("doctor", "--model", "openai/mock", "--api-base", provider.url, cwd=tmp_path, status=1)
    assert contacts() == {urlsplit(provider.origin).netloc} and not provider.requests
