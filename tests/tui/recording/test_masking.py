from itertools import pairwise
from pathlib import Path

import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from greenroom.core import events as e
from greenroom.tui.recording.masking import Masker

SECRET = "correct-horse-battery"
HOME = "/home/zoe smith"


@pytest.fixture
def mask(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", HOME)
    (tmp_path / ".env").write_text(f"DB_PASSWORD={SECRET}\n")

    def mask(*events):
        entries = [e.Entry(seq, 0.0, event) for seq, event in enumerate(events)]
        return [entry.event for entry in Masker(tmp_path).entries(entries)]

    return mask


@pytest.mark.parametrize(
    ("said", "value"),
    [
        ("it is {}", SECRET),
        ("use {} for now", "sk-proj-" + "aB3" * 10),
        ("{}.", "ghp_" + "x1" * 18),
        ("export STRIPE_KEY={}", "9f8e7d6c5b4a39281706"),
        ('API_TOKEN = "{}"', "f00dfeed12345678"),
        ('{{"password": "{}"}}', "no-digits-in-this"),
        ("my password is {}.", "hunter2hunter2"),
        ("run it with --token {} please", "abc123def456ghi"),
        ("postgres://app:{}@db/shop", "pa55word-of-the-db"),
        ("Authorization: Bearer {}", "mF_9.B5f-4.1JqM-abcdef"),
        ("{}", "AKIA" + "A1B2" * 4),
        ("-----BEGIN PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----", "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC"),
    ],
)
def test_a_secret_that_was_typed_is_masked_wherever_it_recurs(mask, said, value):
    masked = mask(
        e.UserMessage(said.format(value)),
        e.ScriptStarted(1, f"x = ['{value}']"),
        e.CallFinished("c", "tool", {value: [{"deep": f"<{value}>"}]}),
    )
    assert value not in msgspec.json.encode(masked).decode()
    assert masked[1].code.startswith("x = ['[masked:")


@pytest.mark.parametrize(
    "text",
    [
        "api_key = settings.oauth2.api_key",
        'token = os.environ["GITHUB_TOKEN"]',
        "rows.sort(key=sha256_of_content)",
        "key = make_key_v2_for(user)",
        "The key consideration is speed.",
        "commit 3f2a9c1d8e7b6a5f4c3d2e1f0a9b8c7d6e5f4a3b",
        'cache_key = "user_profile"',
        "/home/zoe smithson/notes",
    ],
)
def test_ordinary_text_is_left_alone(mask, text):
    assert mask(e.UserMessage(text)) == [e.UserMessage(text)]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(st.lists(st.integers(0, 60), max_size=8))
def test_chunks_are_masked_however_they_were_cut_and_interleaved(mask, cuts):
    text = f"at {HOME}/app the key: {SECRET} ok"
    parts = [text[start:end] for start, end in pairwise([0, *sorted(cuts), len(text)])]
    events = [
        event
        for part in parts
        for event in (e.ReplyChunk("prose", part), e.CallProgress("c", part), e.ScriptOutput(part))
    ]
    masked = mask(*events)
    for first in range(3):
        assert (
            "".join(event.text for event in masked[first::3]) == "at ~/app the key: [masked:DB_PASSWORD] ok"
        )


def test_colour_inside_a_secret_does_not_hide_it(mask):
    [event] = mask(e.CallProgress("c", SECRET.replace("horse", "\x1b[31mhorse\x1b[m")))
    assert event.text == "[masked:DB_PASSWORD]"


def test_a_short_home_is_masked_only_where_a_path_starts(monkeypatch, tmp_path):
    monkeypatch.setattr(Path, "home", lambda: Path("/root"))
    text = r"/root/a src/root/b /rooted /root.txt x\n/root (/root)."
    assert Masker(tmp_path).text(text) == r"~/a src/root/b /rooted /root.txt x\n~ (~)."


def test_a_link_hides_no_secret_in_its_text_or_its_address(mask):
    token, other = "ghp_" + "a1B2" * 9, "glpat-" + "c3D4" * 6
    link = f"{token[:12]}\x1b]8;;file:///a\x07{token[12:]}\x1b]8;;\x07"
    split, inside = mask(
        e.CallProgress("a", link), e.CallProgress("b", f"\x1b]8;;https://example.com/?t={other}\x07here")
    )
    assert split.text == "[masked:GITHUB_TOKEN]" and other not in inside.text
