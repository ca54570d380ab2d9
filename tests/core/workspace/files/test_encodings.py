"""Files that are not UTF-8, through the tools."""

import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from greenroom.core.text.content import decode
from tests.support.files import SECRET

KOREAN = "// 이 함수는 사용자의 이름을 읽어서 화면에 출력합니다. 오류가 있으면 다시 시도합니다.\nint n = 1;\n"
JAPANESE = '// アカウントの情報を表示します。アドレスが正しくない場合は、エラーを返します。\nputs("A\\n");\n'
CHINESE = "# 这个函数用来读取用户的名字，如果出现错误，就重新开始。我们在这里使用中文。\nn = 1\n"
RUSSIAN = "# Эта функция читает имя пользователя и выводит его на экран.\nn = 1\n"


@pytest.mark.parametrize(
    ("codec", "text", "word", "added"),
    [
        ("cp949", KOREAN, "사용자", "새로운 주석"),
        ("cp932", JAPANESE, "情報", "新しい注釈"),
        ("euc_jis_2004", JAPANESE, "情報", "新しい注釈"),
        ("iso2022_jp_2", JAPANESE, "情報", "新しい注釈"),
        ("gb18030", CHINESE, "用户", "新的注释"),
        ("cp1251", RUSSIAN, "функция", "ещё"),
        ("koi8-r", RUSSIAN, "функция", "объём"),
        ("utf-16-le", "name = 'Zoë'\nn = 1\n", "Zoë", "日本"),
    ],
)
async def test_a_file_is_read_searched_and_edited_as_its_own_text(project, codec, text, word, added):
    project.put({"f": text.encode(codec)})
    read = await project.read_file("f", raw=True)
    assert (read["content"], read["encoding"], read.get("note")) == (text, codec, None)
    assert (await project.edit_file("f", word, f"{word} {added}"))["encoding"] == codec
    (change,) = await project.changeset.pending()
    assert f"{word} {added}" in change.diff
    assert (change.added, change.removed, change.warning) == (1, 1, f"In {codec}.")
    await project.apply()
    assert project.data("f") == text.replace(word, f"{word} {added}").encode(codec)
    found = await project.grep(added)
    assert (found["count"], found["note"]) == (1, f"Not UTF-8: f ({codec}).")


WESTERN_WORDS = (
    "5 €|£3|25°C ± 2°C, 10µs © ACME|§ 1 Foo|½ cup|m²|Créé à Paris|José Muñoz|São Paulo|«x»|a\xa0b|Größe|"
    "—|it\u2019s|• one|Åsa|é è ê ë à ç|Malmö|déjà|Curaçao|Tromsø|¿Qué año?|NÃO AÇÃO|ACME® Widget™"
).split("|")


@pytest.mark.parametrize("rows", [1, 3, 50])
async def test_a_few_western_signs_read_as_windows_1252_however_often_they_stand(project, rows):
    texts = ["".join(f"{row},{word}\n" for row in range(rows)) for word in WESTERN_WORDS]
    texts.append("\n".join(WESTERN_WORDS * rows))
    for number, text in enumerate(texts):
        project.put({f"{number}.csv": text.encode("cp1252")})
        assert await project.text(f"{number}.csv") == text
    assert await project.hits("€", glob="0.csv") == [("0.csv", row + 1) for row in range(rows)]


@pytest.mark.parametrize(
    ("codec", "word"),
    [
        ("cp949", "설정"),
        ("cp949", "안녕하세요"),
        ("cp932", "テスト"),
        ("cp932", "初期化処理"),
        ("euc_jp", "こんにちは"),
        ("gbk", "测试"),
        ("big5", "讀取設定檔"),
        ("cp1251", "ошибка"),
        ("cp1251", "Чтение файла настроек"),
        ("koi8-r", "Привет, мир"),
        ("cp866", "Комментарий"),
        ("cp1250", "Funkcja zwraca liczbę użytkowników, którzy się zalogowali"),
    ],
)
async def test_one_short_comment_shows_its_encoding(project, codec, word):
    project.put({"f": f"# {word}\nx = 1\n".encode(codec)})
    assert await project.text("f") == f"# {word}\nx = 1\n"


@pytest.mark.parametrize(
    ("text", "old"),
    [("Muñoz", "oz"), ("Über", "ber"), ("25°C", "C"), ("it\u2019s", "s"), ("“fine” ", "fine")],
)
async def test_the_letters_after_a_western_character_can_be_changed(project, text, old):
    project.put({"f": text.encode("cp1252")})
    await project.edit("f", old, "x")
    await project.apply()
    assert project.data("f") == text.replace(old, "x").encode("cp1252")


@pytest.mark.parametrize(
    ("text", "codec", "sure"),
    [
        ("<?php\n// José\n$t = '<meta charset=\"windows-1251\">';\n", "cp1252", False),
        ('<html><meta charset="windows-1251">\n<p>й</p>\n', "cp1251", True),
        ("# coding: cp1250\n# ř\n", "cp1250", True),
        ("# coding: utf-8\n# José\n", "cp1252", False),
    ],
)
async def test_a_declaration_counts_only_where_it_is_about_the_file(project, text, codec, sure):
    project.put({"f": text.encode(codec)})
    read = await project.read_file("f", raw=True)
    assert (read["content"], read["encoding"], "note" not in read) == (text, codec, sure)


async def test_grep_finds_words_in_files_that_nobody_has_read(project):
    project.put(
        {"k.c": KOREAN.encode("cp949"), "j.c": JAPANESE.encode("cp932"), "r": RUSSIAN.encode("cp866")}
    )
    assert await project.hits("사용자|情報|функция") == [("j.c", 1), ("k.c", 1), ("r", 1)]


async def test_replacing_a_letter_leaves_second_bytes_alone(project):
    project.put({"f": JAPANESE.encode("shift_jis")})
    assert project.data("f").count(b"A") > 1
    assert (await project.edit("f", "A", "B\\t", replace_all=True))["replacements"] == 1
    await project.apply()
    assert project.data("f") == JAPANESE.replace("A", "B\\t").encode("shift_jis")


async def test_text_far_down_in_plain_code_decides_the_encoding(project):
    project.put({"f": ("int x;\n" * 50_000 + KOREAN).encode("cp949")})
    assert await project.hits("사용자") == [("f", 50_001)]


async def test_a_guess_takes_only_ascii_until_the_encoding_is_named(project):
    project.put({"f": b"# caf\xe9\nn=1\n"})
    assert "is a guess" in (await project.read_file("f"))["note"]
    await project.edit_file("f", "n=1", "thé=2")
    for call in (lambda: project.edit_file("f", "2", "ř"), lambda: project.write_file("f", "€")):
        with pytest.raises(ValueError, match=r"only a guess.*'encoding'"):
            await call()
    assert "note" not in await project.read_file("f", encoding="latin2")
    await project.edit_file("f", "2", "ř")
    assert "+thé=ř" in (await project.apply()).files[0].diff
    assert project.data("f") == "# café\nthé=ř\n".encode("latin2")
    assert await project.hits("ř") == [("f", 2)]


async def test_a_guess_never_cuts_what_may_be_one_character(project):
    project.put({"f": "A = '\u30a2'\n".encode("cp932")})
    with pytest.raises(ValueError, match="half of a character"):
        await project.edit("f", "A", "B", replace_all=True)
    await project.read_file("f", encoding="cp932")
    await project.edit_file("f", "A", "B", replace_all=True)
    await project.apply()
    assert project.data("f").decode("cp932") == "B = '\u30a2'\n"


async def test_a_character_that_two_fitting_encodings_write_differently_is_refused(project):
    text = "Αυτή η συνάρτηση διαβάζει το όνομα του χρήστη και το εμφανίζει στην οθόνη. n\n"
    project.put({"f": text.encode("iso8859-7")})
    with pytest.raises(ValueError, match="write 'Ά' differently"):
        await project.edit("f", "n", "Ά")


@pytest.mark.parametrize("line", ["日本語 café", "# Done ✓ → next", "# Café"])
@pytest.mark.parametrize("strays", [b"caf\xe9", b"caf\xe9 cr\xe8me \x93br\xfbl\xe9e\x94"])
async def test_stray_bytes_leave_utf8_legible(project, line, strays):
    data = f"{line}\n".encode() + strays + b" n=1\n"
    project.put({"f": data})
    assert await project.hits(line) == [("f", 1)]
    await project.edit("f", "n=1", "n=2")
    await project.apply()
    assert project.data("f") == data.replace(b"n=1", b"n=2")


async def test_the_encoding_holds_through_edits_and_moves_that_leave_no_sign_of_it(project):
    project.put({"f": KOREAN.encode("cp949")})
    await project.read_file("f")
    assert (await project.write_file("f", "n\n"))["encoding"] == "cp949"
    await project.apply()
    await project.move_file("f", "g")
    await project.edit_file("g", "n", "값")
    assert "+값" in (await project.apply()).files[1].diff
    assert (project.data("g"), await project.text("g")) == ("값\n".encode("cp949"), "값\n")
    project.put({"g": "é\n"})
    assert await project.text("g") == "é\n"


async def test_the_diff_names_a_change_of_encoding(project):
    project.put({"old": KOREAN.encode("cp949"), "f": KOREAN})
    await project.edit("old", "1", "2")
    await project.delete_file("f")
    await project.move_file("old", "f")
    change = (await project.changeset.pending())[0]
    assert (change.added, change.warning) == (1, "Its encoding changes from utf-8 to cp949.")


async def test_the_users_own_change_keeps_the_encoding(project):
    project.put({"f": b"caf\xe9 1\n"})
    await project.edit("f", "1", "2")
    await project.changeset.amend("f", await project.changeset.text("f") + "à\n")
    await project.apply()
    assert project.data("f") == b"caf\xe9 2\n\xe0\n"


async def test_what_would_not_round_trip_is_refused(project):
    # cp932 has two codes for this sign, and writes the other.
    project.put({"twice": JAPANESE.encode("cp932") + b"\x87\x90\n", "f": JAPANESE.encode("cp932")})
    with pytest.raises(ValueError, match="would alter bytes outside the edit"):
        await project.edit("twice", "puts", "print")
    with pytest.raises(ValueError, match="would alter bytes outside the edit"):
        await project.write_file("twice", await project.text("twice"))
    for character in "한¢":
        with pytest.raises(ValueError, match=f"cp932, which cannot hold '{character}'"):
            await project.edit("f", "puts", character)
    assert project.changeset.paths() == []


async def test_an_ascii_file_that_declares_an_encoding_gets_no_utf8_unasked(project):
    project.put({"f.py": "# coding: cp949\nn = 1\n", "g.py": "# coding: utf-8\nn = 1\n"})
    await project.edit("g.py", "1", "'값'")
    with pytest.raises(ValueError, match="seems to declare cp949"):
        await project.edit("f.py", "1", "'값'")
    await project.read_file("f.py", encoding="cp949")
    await project.edit_file("f.py", "1", "'값'")
    await project.apply()
    assert project.data("f.py") == "# coding: cp949\nn = '값'\n".encode("cp949")


async def test_naming_an_encoding_gets_around_no_mask(project):
    project.put({"f": f"k={SECRET}\n"})
    for codec in ("cp037", "utf-16"):
        with pytest.raises(PermissionError, match="could not be masked"):
            await project.read_file("f", encoding=codec)
    for codec in ("punycode", "base64", "klingon"):
        with pytest.raises(ValueError, match="not a known encoding"):
            await project.read_file("f", encoding=codec)
    assert SECRET not in (await project.read_file("f", encoding="latin-1"))["content"]


@given(st.binary(max_size=40) | st.text(max_size=20).map(lambda text: text.encode("gb18030")))
def test_any_bytes_are_binary_or_refused_or_written_back_exactly(data):
    if content := decode(data):
        assert content.text.encode().decode() == content.text
        if content.exact:
            assert content.encode(content.text) == data
        else:
            with pytest.raises(ValueError, match="would alter"):
                content.encode(content.text)


def test_utf8_does_not_load_the_detector():
    code = (
        "import sys; from greenroom.core.text.content import decode; "
        "decode(b'cafe').encode('caf\\xe9'); decode(b'caf\\xc3\\xa9'); sys.exit('chardet' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-P", "-c", code]).returncode == 0
