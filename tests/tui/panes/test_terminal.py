import pyte
import pytest
from hypothesis import given
from hypothesis import strategies as st

from greenroom.tui.panes.terminal import COLUMNS, Terminal, styled


def drawn(*chunks):
    terminal = Terminal()
    for chunk in chunks:
        terminal.write(chunk)
    return [styled(line) for line in terminal.lines]


@pytest.mark.parametrize(
    ("output", "lines"),
    [
        ("1/3\r2/3\r3/3\nok\r\n", ["3/3", "ok", ""]),
        ("downloading\rdone", ["doneloading"]),
        ("downloading\r\x1b[Kdone", ["done"]),
        ("a 1%\nb 1%\n\x1b[2Aa 99%\n\x1b[2Kb 5%\n", ["a 99%", "b 5%", ""]),
        ("x\ty\n-\b+", ["x       y", "+"]),
        ("a\n\x1b[2J\x1b[H\x1b]0;title\x07\x1b]52;c;eA==\x1b\\\x1b[?1049h\x1bc\x1b(Bb", ["a", "b"]),
        ("\x1b[99999Ax\x1b[99999B\x1b[99999Dy", ["y"]),
        ("\x00\u202eevil", ["␀<U+202E>evil"]),
    ],
)
def test_output_is_left_as_a_terminal_would_leave_it(output, lines):
    assert [line.plain for line in drawn(output)] == lines


def test_colour_carries_over_lines_until_it_is_reset():
    first, second = drawn("\x1b[31mone\ntwo\x1b[0m three")
    assert [(span.end, span.style.color.number) for span in first.spans + second.spans] == [(3, 1), (3, 1)]


def test_output_with_no_line_end_is_broken_so_that_it_can_be_trimmed():
    assert [len(line) for line in drawn("x" * (2 * COLUMNS + 1))] == [COLUMNS, COLUMNS, 1]


PIECES = [
    "ab",
    "€",
    "\n",
    "\r",
    "\t",
    "\b",
    "\x1b[31m",
    "\x1b[0m",
    "\x1b[K",
    "\x1b[1A",
    "\x1b]0;t\x07",
    "\x1b[3G",
]


@given(st.lists(st.sampled_from(PIECES)).map("".join), st.integers(1, 7))
def test_where_chunks_are_cut_makes_no_difference(output, size):
    assert drawn(*(output[at : at + size] for at in range(0, len(output), size))) == drawn(output)


@given(st.text(st.sampled_from("\x1b[]0139;:?mKAJ\x07\x9b\\x\n\r")))
def test_no_control_character_gets_through(output):
    assert all(line.plain.isprintable() for line in drawn(output))


@given(
    st.lists(
        st.sampled_from(["a", "bcd", "\r", "\b", "\x1b[31m", "\x1b[32m", "\x1b[0m", "\x1b[K", "\x1b[6G"]),
        max_size=25,
    )
)
def test_each_letter_has_the_colour_that_an_emulator_gives_it(pieces):
    screen = pyte.Screen(100, 1)
    pyte.Stream(screen).feed("".join(pieces))
    expected = {x: (cell.data, cell.fg) for x, cell in screen.buffer[0].items() if cell.data != " "}
    (line,) = drawn("".join(pieces))
    colours = {
        x: {1: "red", 2: "green"}[s.style.color.number] for s in line.spans for x in range(s.start, s.end)
    }
    assert {x: (c, colours.get(x, "default")) for x, c in enumerate(line.plain) if c != " "} == expected
