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
async def test_glob(project, pattern, path, found):
    project.put(dict.fromkeys(_FILES, ""))
    assert await project.found(pattern, path=path) == [_FILES[number] for number in found]


async def test_a_glob_that_finds_nothing_says_what_would(project):
    project.put({"src/a.py": ""})
    assert "'**/*.py' would match 1" in (await project.glob("*.py"))["note"]


async def test_grep_filters(project):
    project.put(dict.fromkeys(_FILES, "one\r\nTwo\r\n") | {".gitignore": "out", "out/x": "Two"})
    assert (await project.grep("^two$", "a.md", case_insensitive=True))["matches"] == [
        {"path": "a.md", "line": 2, "text": "Two"}
    ]
    assert len(await project.hits("Two$")) == len(_FILES)
    assert await project.hits("Two", glob="*.py") == [("a.py", 2), ("src/b.py", 2)]
    assert await project.hits("Two", glob="!*.{py,md,yml,tsx}") == [("{{name}}/x", 2)]
    assert await project.hits("Two", path="src", glob="src/*.py") == [("src/b.py", 2)]
    assert await project.hits("Two", path="out") == [("out/x", 1)]


async def test_context_merges_neighbouring_matches(project):
    project.put({"a": "hit\r\n2\r\n\r\nhit\r\n5\r\n6\r\n7\r\nhit", "b": "gone"})
    await project.edit_file("b", "gone", "staged\nhit\n")
    assert (await project.grep("hit", context=1))["matches"] == [
        {"path": "a", "line": 1, "text": "hit\n2\n\nhit\n5"},
        {"path": "a", "line": 7, "text": "7\nhit"},
        {"path": "b", "line": 1, "text": "staged\nhit"},
    ]
    assert (await project.grep("5", after=2))["matches"] == [{"path": "a", "line": 5, "text": "5\n6\n7"}]
    assert (await project.grep("7", context=1, after=0))["matches"][0]["text"] == "6\n7"
    with pytest.raises(ValueError, match="from 0"):
        await project.grep("hit", context=-1)


async def test_context_is_masked_and_its_long_lines_are_cut(project):
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    project.put({"a": f"{SECRET}\n{'x' * 450}\n{'y' * 3000}\n{'z' * 900}hit\n{token}\n"})
    (match,) = (await project.grep("hit", context=3))["matches"]
    known, spared, cut, hit, shaped = match["text"].split("\n")
    assert known.startswith("[masked:") and shaped.startswith("[masked:")
    assert spared == "x" * 450
    assert cut.endswith("y[… 2,600 characters cut …]") and hit.endswith("zhit")


async def test_a_cut_search_says_where_it_stopped(project):
    project.put({"a": "hit\n" * 10_050})
    for context in (0, 1):
        result = await project.grep("hit", context=context)
        assert result["truncated"] and "Left out are a from line 10001 on" in result["note"]


async def test_grep_says_what_it_skipped(project):
    project.put({"a.bin": b"word\0", "big": b"word\n" * 1_100_000, ".env": "word", "ok": "word"})
    result = await project.grep("word")
    assert result["count"] == 1
    assert result["note"].startswith("Files skipped: 1 binary, 1 too large, 1 secret")
    assert await project.hits("word", path=".env") == []


async def test_a_match_in_a_huge_line_gets_a_marked_window(project):
    project.put({"min.js": "a" * 500_000 + "needle" + "b" * 500_000})
    (hit,) = (await project.grep("needle"))["matches"]
    assert regex.fullmatch(
        r"\[… [\d,]+ characters cut …\]a+needleb+\[… [\d,]+ characters cut …\]", hit["text"]
    )
    assert len(hit["text"]) < 500


@pytest.mark.parametrize(("lines", "truncated"), [(10_000, False), (10_001, True)])
async def test_matches_are_capped(project, lines, truncated):
    project.put({"a": "x\n" * lines})
    result = await project.grep("x")
    assert (result["count"], result["truncated"]) == (10_000, truncated)


async def test_bad_patterns_get_a_message(project, monkeypatch):
    monkeypatch.setattr(matcher, "_SECONDS_PER_FILE", 0.1)
    project.put({"a": "a" * 60 + "!"})
    with pytest.raises(TimeoutError, match="Simplify"):
        await project.grep(r"^(a|aa)+\1$")
    with pytest.raises(ValueError, match=r"re\.escape"):
        await project.grep("f(")
    with pytest.raises(ValueError, match="one line at a time"):
        await project.grep(r"a\nb")
    with pytest.raises(ValueError, match="without their endings"):
        await project.grep(r"\r\n")


async def test_grep_is_no_oracle_for_a_secret(project):
    project.put({"conf": f"key={SECRET}\n", "crlf": f"key={SECRET}\r\n", "later": "key=another-long-value\n"})
    assert await project.hits(f"key={SECRET[:2]}") == []
    assert len(await project.hits(f"key=[^{SECRET[0]}]")) == 3
    assert await project.hits("another") == [("later", 1)]
    project.workspace.secrets.add("another-long-value")
    assert await project.hits("another") == []


@pytest.mark.parametrize(
    "pattern", [r"load(?!\()", r"(?<=def )\w+", r"^(?=.*a)(?=.*load)", r"(?P<q>['x])load(?P=q)", r"(.)load\1"]
)
def test_lookarounds_and_backreferences_still_rule_files_out(pattern):
    may_match = matcher.Matcher(pattern, False).may_match
    assert may_match(b"def xloadx") and not may_match(b"a plain line")


async def test_a_private_key_in_source_cannot_be_searched(project):
    project.put(
        {"key.json": '"-----BEGIN PRIVATE KEY-----\\n' + "Hidden" * 10 + '\\n-----END PRIVATE KEY-----"'}
    )
    assert await project.hits("Hidden") == [] and await project.hits("masked") == [("key.json", 1)]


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
async def test_a_search_that_could_find_nothing_says_why(project, pattern, glob, said):
    project.put({"a.py": "a\r\n", ".gitignore": "build", "build/a.js": "a"})
    assert said in (await project.grep(pattern, glob=glob))["note"]


@pytest.mark.parametrize("path", ["a/b/c/d/e/.env", ".devcontainer/.env.local"])
async def test_the_secret_of_an_env_file_in_any_folder_is_masked(project, path):
    project.put({".gitignore": ".env.*", path: "TOKEN=deep-0123456789", "copy": "it is deep-0123456789"})
    assert [hit["text"] for hit in (await project.grep("it is"))["matches"]] == ["it is [masked:TOKEN]"]


@pytest.mark.parametrize("pattern", [r"\w+_size", r".*?\s*_size|x", r"[a-z]*_size?", r"\w+_siz{0,1}e"])
def test_a_repeat_before_a_word_never_rules_out_a_match(pattern):
    fast = matcher.Matcher(pattern, False)
    assert fast.may_match(b"get_size")
    assert not fast.may_match(b"get_length")
