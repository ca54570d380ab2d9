"""From the terminal's characters to keys and pastes."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from textual import constants, events

from greenroom.tui.terminal.input_parser import InputParser


def read(*pieces):
    parser = InputParser()
    return [event for piece in pieces if piece for event in parser.feed(piece)]


def meant(event):
    if isinstance(event, events.Paste):
        return ("paste", event.text)
    return event.character if event.is_printable else event.key


@pytest.mark.parametrize(
    ("sequence", "keys"),
    [
        ("0;;" + ":".join(str(ord(each)) for each in "今日は良い天気" * 40) + "u", [*"今日は良い天気" * 40]),
        ("13;2u", ["shift+enter"]),
        ("13;129;13u", ["enter"]),
        ("127;2u", ["backspace"]),
        ("127;5u", ["ctrl+backspace"]),
        ("1;133D", ["ctrl+left"]),
        ("A", ["up"]),
        ("15~", ["f5"]),
        ("27;2;13~", ["shift+enter"]),
        ("1089;5u", ["ctrl+c"]),
        ("968;5u", ["ctrl+c"]),
        ("1572::99;69u", ["ctrl+c"]),
        ("106::99;5u", ["ctrl+j"]),
        ("99;5;99u", ["ctrl+c"]),
        ("112:80;6u", ["ctrl+shift+p"]),
        ("97;3;229u", ["å"]),
        ("98;3u", ["alt+b"]),
        ("97;65u", ["A"]),
        ("49:33;2u", ["!"]),
        ("32;2u", [" "]),
        ("57400;129u", ["1"]),
        ("57413u", ["+"]),
        ("57409;129;44u", [","]),
        ("57414u", ["enter"]),
        ("57417u", ["left"]),
        ("57358;65;65u", []),
        ("57360;129u", []),
        ("57441;2u", []),
        ("57500u", []),
        ("97;1:3u", []),
        ("97;1:2u", ["a"]),
        ("9999999;;55357:27u", []),
        ("9" * 5000 + "u", []),
        ("201~", []),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_key_sequence_whole_or_in_pieces(sequence, keys):
    data = f"\x1b[{sequence}x"
    assert [*map(meant, read(data))] == [*map(meant, read(*data))] == [*keys, "x"]


@given(
    st.lists(st.sampled_from(["a", "\r", "é", "\x1b", "\x1b[31m", "\x1b[A", "\x1b[20"])), st.integers(1, 9)
)
def test_all_of_a_paste_is_text_however_it_is_cut(parts, size):
    text = "".join(parts)
    data = f"<\x1b[200~{text}\x1b[201~>"
    found = read(*(data[at : at + size] for at in range(0, len(data), size)))
    assert [*map(meant, found)] == ["<", ("paste", text), ">"]


def test_escape_alone_and_what_is_left_to_textual(monkeypatch):
    monkeypatch.setattr(constants, "ESCAPE_DELAY", 0)
    parser = InputParser()
    assert [event.key for event in (*parser.feed("\x1b\x1b"), *parser.tick())] == ["escape", "escape"]
    assert [*map(meant, read("\x1b\r\x1b[Z\x1bOP"))] == ["alt+enter", "shift+tab", "f1"]
    assert [*map(type, read(*"\x1b[<0;3;4M\x1b[O"))] == [events.MouseDown, events.AppBlur]
