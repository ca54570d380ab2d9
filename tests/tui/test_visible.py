import subprocess
import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from greenroom.tui.text.visible import visible


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a\x1b[2Jb", "a␛[2Jb"),
        ("one\rtwo\x00\x7f", "one␍two␀␡"),
        ("\x9b31m", "<U+009B>31m"),
        ("rm \u202egpj.exe", "rm <U+202E>gpj.exe"),
        ("ad\u200bmin a\u200db", "ad<U+200B>min a<U+200D>b"),
        ("caf\udce9", "caf<U+DCE9>"),
        ("hi\U000e0041", "hi<U+E0041>"),
    ],
)
def test_hidden_characters_are_spelt_out(text, expected):
    assert visible(text) == expected


@pytest.mark.parametrize("text", ["a\n\tb", "[/x] [k=v, [b", "한국어 中文 שלום", "👩\u200d💻", "می\u200cروم"])
def test_ordinary_text_is_untouched(text):
    assert visible(text) == text


@given(st.text(st.characters(exclude_categories=())))
def test_one_line_holds_nothing_that_a_terminal_obeys(text):
    shown = visible(text, one_line=True)
    assert not {unicodedata.category(character) for character in shown} & {"Cc", "Cs", "Zl", "Zp"}
    assert visible(shown) == shown


def test_it_needs_no_screen():
    code = (
        "import sys, greenroom.tui.text.visible; sys.exit('textual' in sys.modules or 'rich' in sys.modules)"
    )
    subprocess.run([sys.executable, "-P", "-c", code], check=True)
