import pytest
import regex

from greenroom.core.workspace.search import matcher
from tests.support.files import SECRET

_FILES = [".github/workflows/t.yml", "a.md", "a.py", "src/b.py", "web/[slug]/(shop)/p.tsx", "{{name}}/x"]


@pytest.mark.parametrize(
    ("pattern", "path", "found"),
    [
        ("**/*.yml", None, [0]),
        ("*.{py,md}", None, [1, 2]),
        ("**/*.py", ".", [2, 3]),
        ("./src/", None, [3]),
        ("*.py", "src", [3]),
        ("[ab].p?", None, [2]),
        ("web/[slug]/(shop)/p.tsx", None, [4]),
        ("**/[slug]/**", None, [4]),
        ("*", "web/[slug]/(shop)", [4]),
        ("{src/*,a.md}", None, [1, 3]),
        ("{{name}}/*", None, [5]),
        ("*a" * 200 + "b", None, []),
    ],
)
async def test_glob(desk, pattern, path, found):
    desk.put(dict.fromkeys(_FILES, ""))
    assert await desk.found(pattern, path=path) == [_FILES[number] for number in found]


async def test_a_glob_that_finds_nothing_says_what_would(desk):
    desk.put({"src/a.py": ""})
    assert "'**/*.py' would match 1" in (await desk.glob("*.py"))["note"]


async def test_grep_filters(desk):
    desk.put(dict.fromkeys(_FILES, "one\r\nTwo\r\n") | {".gitignore": "out", "out/x": "Two"})
    assert (await desk.grep("^two$", "a.md", case_insensitive=True))["matches"] == [
        {"path": "a.md", "line": 2, "text": "Two"}
    ]
    assert len(await desk.hits("Two$")) == len(_FILES)
    assert await desk.hits("Two", glob="*.py") == [("a.py", 2), ("src/b.py", 2)]
    assert await desk.hits("Two", glob="!*.{py,md,yml,tsx}") == [("{{name}}/x", 2)]
    assert await desk.hits("Two", path="src", glob="src/*.py") == [("src/b.py", 2)]
    assert await desk.hits("Two", path="out") == [("out/x", 1)]


async def test_context_merges_neighbouring_matches(desk):
    desk.put({"a": "hit\r\n2\r\n\r\nhit\r\n5\r\n6\r\n7\r\nhit", "b": "gone"})
    await desk.edit_file("b", "gone", "staged\nhit\n")
    assert (await desk.grep("hit", context=1))["matches"] == [
        {"path": "a", "line": 1, "text": "hit\n2\n\nhit\n5"},
        {"path": "a", "line": 7, "text": "7\nhit"},
        {"path": "b", "line": 1, "text": "staged\nhit"},
    ]
    assert (await desk.grep("5", after=2))["matches"] == [{"path": "a", "line": 5, "text": "5\n6\n7"}]
    assert (await desk.grep("7", context=1, after=0))["matches"][0]["text"] == "6\n7"
    with pytest.raises(ValueError, match="from 0"):
        await desk.grep("hit", context=-1)


async def test_context_is_masked_and_its_long_lines_are_cut(desk):
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    desk.put({"a": f"{SECRET}\n{'x' * 450}\n{'y' * 3000}\n{'z' * 900}hit\n{token}\n"})
    (match,) = (await desk.grep("hit", context=3))["matches"]
    known, spared, cut, hit, shaped = match["text"].split("\n")
    assert known.startswith("[masked:") and shaped.startswith("[masked:")
    assert spared == "x" * 450
    assert cut.endswith("y[… 2,600 characters cut …]") and hit.endswith("zhit")


async def test_a_cut_search_says_where_it_stopped(desk):
    desk.put({"a": "hit\n" * 10_050})
    for context in (0, 1):
        result = await desk.grep("hit", context=context)
        assert result["truncated"] and "Left out are a from line 10001 on" in result["note"]


async def test_grep_says_what_it_skipped(desk):
    desk.put({"a.bin": b"word\0", "big": b"word\n" * 1_100_000, ".env": "word", "ok": "word"})
    result = await desk.grep("word")
    assert result["count"] == 1
    assert result["note"].startswith("Files skipped: 1 binary, 1 too large, 1 secret")
    assert await desk.hits("word", path=".env") == []


async def test_a_match_in_a_huge_line_gets_a_marked_window(desk):
    desk.put({"min.js": "a" * 500_000 + "needle" + "b" * 500_000})
    (hit,) = (await desk.grep("needle"))["matches"]
    assert regex.fullmatch(
        r"\[… [\d,]+ characters cut …\]a+needleb+\[… [\d,]+ characters cut …\]", hit["text"]
    )
    assert len(hit["text"]) < 500


@pytest.mark.parametrize(("lines", "truncated"), [(10_000, False), (10_001, True)])
async def test_matches_are_capped(desk, lines, truncated):
    desk.put({"a": "x\n" * lines})
    result = await desk.grep("x")
    assert (result["count"], result["truncated"]) == (10_000, truncated)


async def test_bad_patterns_get_a_message(desk, monkeypatch):
    monkeypatch.setattr(matcher, "_SECONDS_PER_FILE", 0.1)
    desk.put({"a": "a" * 60 + "!"})
    with pytest.raises(TimeoutError, match="Simplify"):
        await desk.grep(r"^(a|aa)+\1$")
    with pytest.raises(ValueError, match=r"re\.escape"):
        await desk.grep("f(")
    with pytest.raises(ValueError, match="one line at a time"):
        await desk.grep(r"a\nb")
    with pytest.raises(ValueError, match="without their endings"):
        await desk.grep(r"\r\n")


async def test_grep_is_no_oracle_for_a_secret(desk):
    desk.put({"conf": f"key={SECRET}\n", "crlf": f"key={SECRET}\r\n", "later": "key=another-long-value\n"})
    assert await desk.hits(f"key={SECRET[:2]}") == []
    assert len(await desk.hits(f"key=[^{SECRET[0]}]")) == 3
    assert await desk.hits("another") == [("later", 1)]
    desk.files._secrets.add("another-long-value")
    assert await desk.hits("another") == []


@pytest.mark.parametrize(
    "pattern", [r"load(?!\()", r"(?<=def )\w+", r"^(?=.*a)(?=.*load)", r"(?P<q>['x])load(?P=q)", r"(.)load\1"]
)
def test_lookarounds_and_backreferences_still_rule_files_out(pattern):
    may_match = matcher.Matcher(pattern, False).may_match
    assert may_match(b"def xloadx") and not may_match(b"a plain line")


async def test_a_private_key_in_source_cannot_be_searched(desk):
    desk.put(
        {"key.json": '"-----BEGIN PRIVATE KEY-----\\n' + "Hidden" * 10 + '\\n-----END PRIVATE KEY-----"'}
    )
    assert await desk.hits("Hidden") == [] and await desk.hits("masked") == [("key.json", 1)]


@pytest.mark.parametrize(
    ("pattern", "glob", "said"),
    [
        ("a", "*.py,*.md", "No file matches"),
        (r"a\|b", None, "plain characters"),
        ("a", "build/*.js", "name it with 'path'"),
        (r"\r$", None, "without their endings"),
        (r"[ \x0d]", None, "without their endings"),
    ],
)
async def test_a_search_that_could_find_nothing_says_why(desk, pattern, glob, said):
    desk.put({"a.py": "a\r\n", ".gitignore": "build", "build/a.js": "a"})
    assert said in (await desk.grep(pattern, glob=glob))["note"]


@pytest.mark.parametrize("path", ["a/b/c/d/e/.env", ".devcontainer/.env.local"])
async def test_the_secret_of_an_env_file_in_any_folder_is_masked(desk, path):
    desk.put({".gitignore": ".env.*", path: "TOKEN=deep-0123456789", "copy": "it is deep-0123456789"})
    assert [hit["text"] for hit in (await desk.grep("it is"))["matches"]] == ["it is [masked:TOKEN]"]


@pytest.mark.parametrize("pattern", [r"\w+_size", r".*?\s*_size|x", r"[a-z]*_size?", r"\w+_siz{0,1}e"])
def test_a_repeat_before_a_word_never_rules_out_a_match(pattern):
    fast = matcher.Matcher(pattern, False)
    assert fast.may_match(b"get_size")
    assert not fast.may_match(b"get_length")
