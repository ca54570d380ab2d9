import ast
import asyncio
import re
import types

import pytest
from hypothesis import given
from hypothesis import strategies as st

from greenroom.core.secrets.registry import Secrets
from greenroom.core.workspace.policy import Policy
from greenroom.core.workspace.shell import output, saved_output
from greenroom.core.workspace.shell.output import LiveOutput, StreamCapture
from greenroom.core.workspace.shell.saved_output import SavedOutputs, SavedStream

SECRET = "QWERTYUIOPASDFGH"


@pytest.fixture(scope="module")
def secrets(tmp_path_factory):
    return Secrets(Policy(root=tmp_path_factory.mktemp("root"), secrets=(SECRET,)))


NOTICE = re.compile(r"\[… lines? (\d+)-?(\d*) cut: call_tool\('read_output', (.*)\) …\]\n")


def captured(secrets, chunks, limit, tail=None):
    outputs = SavedOutputs(page_chars=limit)
    capture = StreamCapture(secrets, outputs, limit, tail)
    for chunk in chunks:
        capture.add(chunk)
    return capture.take()(True), outputs


async def read_all(outputs, arguments):
    text = ""
    while arguments:
        page = await outputs.read_output(**arguments)
        text += page["content"]
        arguments = page.get("next")
    return text


@given(st.lists(st.text("abc€\n").map(str.encode)), st.integers(8, 60), st.none() | st.integers(1, 12))
def test_what_is_shown_and_the_lines_that_a_cut_names_make_the_whole_text(secrets, chunks, limit, tail):
    whole = b"".join(chunks).decode()
    lines = whole.splitlines(keepends=True)
    (text, truncated, _), outputs = captured(secrets, chunks, limit, tail)
    too_many_lines = tail is not None and len(lines) > tail + tail // 10
    assert truncated == (len(whole.encode()) > limit + limit // 10 or too_many_lines)
    if not truncated:
        assert text == whole
        return
    start, first, last, call, end = NOTICE.split(text)
    first, last = int(first), int(last or first)
    assert whole.startswith(start.removesuffix("\n")) and whole.endswith(end)
    assert start.startswith("".join(lines[: first - 1])) and end.endswith("".join(lines[last:]))
    assert asyncio.run(read_all(outputs, ast.literal_eval(call))) == "".join(lines[first - 1 : last])
    assert tail is None or (not start and len(end.splitlines()) <= tail)


async def test_no_line_of_a_private_key_can_be_read_from_a_cut(secrets):
    body = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj\n" * 3
    key = f"-----BEGIN PRIVATE KEY-----\n{body}-----END PRIVATE KEY-----\n"
    (text, _, _), outputs = captured(secrets, [f"{key}{SECRET}\nend\n".encode()], 1000, tail=1)
    stream = ast.literal_eval(NOTICE.match(text)[3])["id"]
    assert await outputs.read_output(stream, offset=3, limit=1) == {"content": "[masked:PRIVATE_KEY]\n"}
    assert await outputs.read_output(stream, offset=6, column=3) == {"content": "asked:secret]\nend\n"}


async def test_the_lines_of_a_job_are_counted_across_reads(secrets):
    outputs = SavedOutputs(page_chars=1000)
    capture = StreamCapture(secrets, outputs, 1000, tail=1)
    for printed, cut in [(b"a.\nb.\nc.\n", "a.\nb.\n"), (b"d.\ne.\n", "d.\n")]:
        capture.add(printed)
        call = NOTICE.match(capture.take()(False).text)[3]
        assert await read_all(outputs, ast.literal_eval(call)) == cut


async def test_reading_what_is_not_kept_says_why(secrets, monkeypatch):
    monkeypatch.setattr(saved_output, "LARGEST_SAVED", 30)
    (text, _, _), outputs = captured(secrets, [f"{'line.' * 4}\n{SECRET}\n".encode() * 3], 1000, tail=1)
    assert text.startswith("[… lines 1-5 cut, and kept up to 1: ")
    stream = re.search(r"'id': '(\w+)'", text)[1]
    page = await outputs.read_output(stream)
    assert page["content"] == f"{'line.' * 4}\n[… the output after line 1 was too long to keep …]\n"
    with pytest.raises(ValueError, match="offset must be at least 1"):
        await outputs.read_output(stream, offset=0)
    for _ in range(saved_output.MOST_SAVED):
        outputs.keep(SavedStream(secrets))
    with pytest.raises(LookupError, match="Only the last 16"):
        await outputs.read_output(stream)


@pytest.mark.parametrize("limit", range(2, 70, 3))
def test_a_cut_leaves_no_piece_of_a_secret(secrets, limit):
    shown, _ = captured(secrets, [f"a {SECRET} b {'.' * 50} {SECRET} c".encode()], limit)
    assert not set(SECRET) & set(shown.text)


@pytest.fixture
def clock(monkeypatch):
    clock = types.SimpleNamespace(now=0.0)
    monkeypatch.setattr(output, "time", types.SimpleNamespace(monotonic=lambda: clock.now))
    return clock


def play(secrets, clock, chunk, *, every, seconds):
    events = []
    feed = LiveOutput(secrets, lambda text, skipped: events.append((clock.now, text, skipped)))
    for _ in range(count := round(seconds / every)):
        clock.now += every
        feed.add(0, chunk)
        feed.tick()
    feed.flush(final=True)
    return events, count * len(chunk)


def test_ordinary_output_is_whole_and_merged(secrets, clock):
    events, size = play(secrets, clock, b"test passed.\n", every=0.001, seconds=10)
    assert sum(len(text) for _, text, _ in events) == size
    assert 200 < len(events) <= 302


def test_a_long_flood_is_bounded_and_keeps_moving(secrets, clock):
    events, size = play(secrets, clock, b"line.\n" * 10_000, every=0.01, seconds=300)
    assert sum(len(text) + skipped for _, text, skipped in events) == size
    assert sum(len(text) for _, text, _ in events) < 600_000 + 300 * 4096
    times = [at for at, _, _ in events]
    assert max(later - earlier for earlier, later in zip(times[:-1], times[1:], strict=True)) < 1  # noqa: RUF007
    assert all(text.startswith("line.\n") for _, text, skipped in events if skipped)


def test_a_flood_without_newlines_shows_no_piece_of_a_secret(secrets, clock):
    events, _ = play(secrets, clock, f"{SECRET}.".encode() * 9_000, every=0.01, seconds=0.5)
    assert not set(SECRET) & set("".join(text for _, text, _ in events))
