import pytest
from hypothesis import given
from hypothesis import strategies as st

from greenroom.core.agent.turn.reply import ReplyReader, read_reply

FENCED = 'text = """Use it so:\n```python\nprint(1)\n```\n"""\ntext\n'


@pytest.mark.parametrize(
    ("reply", "script"),
    [
        ("Go.\n```python\nx = 1\n```\nDone.", "x = 1\n"),
        ("```PY\nx = 1\n```", "x = 1\n"),
        ("```Python title=x\r\nx = 1\r\n```\r\n", "x = 1\r\n"),
        ("~~~python\nx = 1\n~~~", "x = 1\n"),
        ("````python\nx = 1\n```\n````", "x = 1\n```\n"),
        ("1. Run:\n   ```python\n   if x:\n       y\n   ```", "if x:\n    y\n"),
        ("Here it is: ```python\nx = 1\n```", "x = 1\n"),
        (f"```python\n{FENCED}```", FENCED),
        ("```python\nx = '```' # it's \"\"\"\n```", "x = '```' # it's \"\"\"\n"),
        ("```python\nx = '''a\\'''\n```\n'''\n```", "x = '''a\\'''\n```\n'''\n"),
        ("<think>\n```python\ndraft\n```\n</think>\n```python\nreal\n```", "real\n"),
        ("<think>```python\ndraft\n```</think>```python\nreal\n```", "real\n"),
        ("hm\n```python\ndraft\n```\n</think>\n```python\nreal\n```", "real\n"),
        ("```python\nx = '<think>'\ny = '</think>'\n```", "x = '<think>'\ny = '</think>'\n"),
        ("```\ncall_tool('sample')\n```\n```python\nreal\n```", "real\n"),
        ("```\nit's ''' odd\n```\n```python\nreal\n```", "real\n"),
        ("```\ncall_tool('x')\n```", "call_tool('x')\n"),
        ('```\n{"type": "final_result", "value": 1}\n```', '{"type": "final_result", "value": 1}\n'),
        ('```\nx = """\n```\n"""\ncall_tool("x")\n```', 'x = """\n```\n"""\ncall_tool("x")\n'),
    ],
)
def test_the_one_script_is_found(reply, script):
    assert read_reply(reply)[2:] == (script, "")


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        ("```python\ncall_tool('x')\n", "not closed"),
        ("```python\na\n```\n```python\nb", "not closed"),
        ('```python\nx = """\n```', 'a string opened with """ never ends'),
        ("```python\na\n```\n```py\nb\n```", "2 scripts"),
        ("```\ncall_tool('a')\n```\n```\ncall_tool('b')\n```", "2 scripts"),
        ("<think>\n```python\ndraft\n```", "empty"),
        (" \n", "empty"),
    ],
)
def test_a_doubtful_reply_runs_nothing(reply, problem):
    read = read_reply(reply)
    assert read.script is None
    assert problem in read.problem


@pytest.mark.parametrize(
    "reply",
    ["Done.", "Run:\n```sh\npytest\n```", "```\n3 passed\n```", "The `<think>` tag ends at `</think>` here."],
)
def test_a_reply_with_no_script_is_the_answer(reply):
    assert read_reply(reply) == (reply, reply, None, "")


def stream(pieces):
    reader, chunks = ReplyReader(), []
    for piece in pieces:
        chunks += reader.feed(piece)
    last, reply = reader.finish()
    shown = {
        kind: "".join(c.text for c in chunks + last if c.kind == kind)
        for kind in ("prose", "script", "reasoning")
    }
    return shown, reply


def test_a_reply_is_sorted_as_it_streams():
    shown, reply = stream(f"<think>hm < 3</think>I use `x`.\n```python\n{FENCED}```\nThen.")
    assert shown == {"reasoning": "hm < 3", "prose": "I use `x`.\nThen.", "script": FENCED}
    assert (reply.prose, reply.script) == ("I use `x`.\nThen.", FENCED)


def test_an_unfinished_line_of_the_script_is_shown():
    assert ReplyReader().feed("```python\nx = [1,")[0].text == "x = [1,"


TOKENS = ["```python\n", "```", "\n", '"""', "'", "x = ", "<think>", "</think>", " ", "call_tool", "\\", "#"]


@given(st.lists(st.sampled_from(TOKENS), max_size=25).map("".join), st.integers(1, 9))
def test_how_a_reply_is_cut_up_does_not_change_what_runs(text, step):
    assert stream(text[start : start + step] for start in range(0, len(text), step))[1] == read_reply(text)


@given(st.lists(st.sampled_from(["```", "```python", "\n", "text", "<think>", "'", "~~~"])).map("".join))
def test_any_text_survives_inside_a_string(text):
    code = f'x = """{text}"""\n'
    assert read_reply(f"```python\n{code}```").script == code
