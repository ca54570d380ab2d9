import pytest
from hypothesis import given
from hypothesis import strategies as st

from greenroom.core.workspace.shell.decoding import OutputDecoder

TEXT = "这个函数用来读取用户的名字。\n我们在上面使用中文 too\n"


@pytest.mark.parametrize("codec", ["utf-16", "utf-16-be", "utf-32", "gb18030"])
async def test_cat_shows_a_file_as_its_own_text(confined, codec):
    (confined.root / "f").write_bytes(TEXT.encode(codec))
    result = await confined.approve("cat f")
    assert result["stdout"] == confined.shown[: len(TEXT)] == TEXT
    assert f"was read as {codec}" in result["stderr"]


@pytest.mark.parametrize("codec", ["utf-16", "gb18030"])
def test_utf8_around_another_encoding_stays_legible(codec):
    data = "né:\n".encode() + TEXT.encode(codec) + b"--\n" + TEXT.encode(codec) + "✓\n".encode()
    assert OutputDecoder().decode(data, final=True) == f"né:\n{TEXT}--\n{TEXT}✓\n"


@pytest.mark.parametrize(
    ("data", "text"),
    [
        (b"a\0b\0c\0d\0e\0f\0", "a\0b\0c\0d\0e\0f\0"),
        (b"one\n\0two\n\0three\n\0", "one\n\0two\n\0three\n\0"),
        ("日本語".encode()[:-1], "日本\ufffd"),
        ("日本語\n".encode() + b"\xff\n", "日本語\n\ufffd\n"),
    ],
)
def test_separators_and_stray_bytes_are_no_other_encoding(data, text):
    assert OutputDecoder().decode(data, final=True) == text


@given(st.integers(4, 50), st.sampled_from(["utf-8", "utf-16", "utf-32"]))
def test_it_does_not_matter_where_chunks_end(size, codec):
    data, decoder = TEXT.encode(codec), OutputDecoder()
    assert "".join(decoder.decode(data[at : at + size]) for at in range(0, len(data), size)) == TEXT


@pytest.mark.parametrize("dropped", [20, 21])
def test_utf16_goes_on_after_a_gap(dropped):
    data, decoder = (TEXT * 3).encode("utf-16"), OutputDecoder()
    decoder.decode(data[:11])
    decoder.gap()
    assert decoder.decode(data[11 + dropped :], final=True).endswith(TEXT)


SETTINGS = "DB_PASSWORD=hunter2x\nX=1\n"


@pytest.mark.parametrize("codec", ["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("wide", ["flask==2.0\r\nrich==13\r\n", "flask==2.0\r\nrich==13", "flask==2.0\n中文"])
@pytest.mark.parametrize("between", ["", "\n"])
def test_output_around_a_wide_file_stays_its_own_text(codec, wide, between):
    data = (wide.encode(codec) + f"{between}{SETTINGS}".encode()) * 2
    text = OutputDecoder().decode(SETTINGS.encode() + data, final=True)
    assert text.count(SETTINGS) == text.count("flask==2.0") + 1 == 3


@given(st.integers(0, 80), st.integers(1, 120), st.sampled_from(["utf-16", "utf-32"]))
def test_ascii_survives_wherever_a_wide_file_is_cut(length, split, codec):
    data = f"flask\r\n{TEXT}".encode(codec)[:length] + f"\n--\n{SETTINGS}".encode()
    decoder = OutputDecoder()
    assert SETTINGS in decoder.decode(data[:split]) + decoder.decode(data[split:], final=True)


@pytest.mark.parametrize("text", ["上記について上記の通りです。\n《あいうえお》\n", "one\n这个函数，图"])
def test_wide_text_whose_bytes_look_like_ascii_lines_stays_wide(text):
    assert OutputDecoder().decode(text.encode("utf-16"), final=True) == text


@pytest.mark.parametrize("command", ["cat f; echo", "head -1 f"])
async def test_a_secret_after_a_wide_file_is_masked(confined, command):
    (confined.root / "f").write_bytes("flask==2.0\r\nrich==13".encode("utf-16"))
    (confined.root / ".env").write_text(SETTINGS)
    result = await confined.approve(f"{command}; cat .env")
    assert result["stdout"].endswith("\nDB_PASSWORD=[masked:DB_PASSWORD]\nX=1\n")
