import pytest

SOURCES = {
    "a.py": (
        "LIMIT = 1\n@cache\nclass A:\n    def m(self):\n        x = (1)\n\nasync def f(): ...\ng({'k': 2})\n",
        "variable LIMIT 1-1, class A 2-5, method A.m 4-5, function f 7-7",
    ),
    "a.js": (
        "export class A {\n  m() { g(1) }\n}\nconst f = () => { let x }\nfunction g() {}\nrun({k: 2})\n",
        "class A 1-3, method A.m 2-2, function f 4-4, function g 5-5",
    ),
    "a.ts": (
        "interface I { m(): void }\ntype T = number\nenum E { A }\nnamespace N { function f() { g(1) } }\n",
        "interface I 1-1, method I.m 1-1, type T 2-2, enum E 3-3, module N 4-4, function N.f 4-4",
    ),
    "a.tsx": ("export const C = () => <b>{f(1)}</b>\n", "function C 1-1"),
    "a.go": (
        "package p\ntype S struct{}\nfunc (s *S) M() { f(1) }\nfunc F() {}\nconst C = 2\n",
        "struct S 2-2, method S.M 3-3, function F 4-4, constant C 5-5",
    ),
    "a.rs": (
        "struct S;\nimpl S {\n  fn m() { f(1); }\n}\ntrait T { fn t(); }\nmod m { fn f() {} }\n",
        "struct S 1-1, impl S 2-4, method S.m 3-3, trait T 5-5, method T.t 5-5, module m 6-6, "
        "function m.f 6-6",
    ),
    "A.java": (
        "class A {\n  int n;\n  A() { f(1); }\n  enum E { X }\n}\n",
        "class A 1-5, variable A.n 2-2, method A.A 3-3, enum A.E 4-4",
    ),
    "a.c": (
        "#define N 2\nstruct s { int a; };\ntypedef int t;\nchar *g(void);\nint *f(struct s v) { g(1); }\n",
        "macro N 1-1, struct s 2-2, type t 3-3, function g 4-4, function f 5-5",
    ),
    "a.sh": ("f() {\n  echo $(1)\n}\n", "function f 1-3"),
    "a.json": ('{"a": {"b": {"c": [1]}},\n"d": [{"e": 2}]}\n', "key a 1-1, key a.b 1-1, key d 2-2"),
    "a.toml": (
        "top = 2\n[a.b]\nc = [1]\n\n[[d]]\n",
        "key top 1-1, table a.b 2-3, key a.b.c 3-3, table d 5-5",
    ),
    "a.yml": ("a:\n  b:\n    c: [1]\nd:\n  - e: 2\n", "key a 1-3, key a.b 2-3, key d 4-5"),
}


@pytest.mark.parametrize("path", SOURCES)
async def test_outline(project, path):
    project.put({path: SOURCES[path][0]})
    found = (await project.outline(path))["definitions"]
    assert ", ".join("{kind} {name} {line}-{end_line}".format(**one) for one in found) == SOURCES[path][1]


async def test_the_outline_of_a_folder_sees_staged_files(project):
    project.put({"d/a.py": "def f(): ...\n", "d/notes.txt": "def no(): ..."})
    await project.write_file("d/b.go", "package p\nfunc G() {}\n")
    assert [(one["path"], one["name"]) for one in (await project.outline("d"))["definitions"]] == [
        ("d/a.py", "f"),
        ("d/b.go", "G"),
    ]
    with pytest.raises(ValueError, match="cannot parse"):
        await project.outline("d/notes.txt")


@pytest.mark.parametrize("path", SOURCES)
async def test_broken_syntax_is_reported_until_it_is_mended(project, path):
    source = SOURCES[path][0]
    whole = "(1)" if "(1)" in source else "[1]"
    assert "warning" not in await project.write_file(path, source)
    await project.apply()
    assert "syntax" in (await project.edit_file(path, whole, whole[:2]))["warning"]
    assert "syntax" in (await project.changeset.pending())[0].warning
    assert "warning" not in await project.edit_file(path, whole[:2], whole.replace("1", "7"))
    assert (await project.changeset.pending())[0].warning == ""


async def test_wrong_indentation_is_reported_with_its_line(project):
    result = await project.write_file("a.py", "def f():\n    a = 1\n      b = 2\n")
    assert "line 3: unexpected indent" in result["warning"]


async def test_old_faults_and_newer_python_are_not_reported(project, recwarn):
    project.put({"old.py": "x = 1\ndef f(:\n"})
    assert "warning" not in await project.edit("old.py", "1", "2")
    assert "warning" not in await project.write_file("new.py", "type Pair[T] = tuple[T, T]\n")
    assert "warning" not in await project.write_file("escape.py", "x = '\\d'\n")
    assert not recwarn.list


@pytest.mark.parametrize(
    ("path", "text", "new", "line"),
    [
        ("a.py", "a = 1\nHERE\n", 'print "x"', 2),
        ("a.py", "a = 1\nHERE\n", "f(a=1, 2)", 2),
        ("a.yml", "a: 1\nb:\n  c: 2\n  e: HERE\n", "2\n d: 3", 5),
    ],
)
async def test_a_break_is_found_and_placed_near_the_edit(project, path, text, new, line):
    project.put({path: text})
    assert f"near line {line}" in (await project.edit(path, "HERE", new))["warning"]


@pytest.mark.parametrize(
    ("path", "text", "line"),
    [
        ("a.py", "try:\n    x()\ny = 1\n", 3),
        ("a.py", "x =\ny = 2\n", 1),
        ("a.py", "from a import b,\n", 1),
        ("a.py", 'x = f"C:\\Users{me}"\n', 1),
        ("a.py", "pass\nreturn\n", 2),
        ("a.py", "pass\ncontinue\n", 2),
        ("a.py", "def f():\n    await g()\n", 2),
        ("a.py", "f(a=1, a=2)\n", 1),
        ("a.py", 'class A[\n    T = int,\n]: ...\nx = f"{\n  d["k"]}"\nreturn\n', 6),
        ("a.toml", "[a]\nx = 1\nx = 2\n", 3),
        ("a.toml", "[a]\n[a]\n", 2),
        ("a.toml", "a = {\n  b = 1,\n}\nc = True\n", 4),
        ("a.json", "/* a\n*/ {}\n{}\n", 3),
        ("a.json", "[1,]", 1),
        ("a.json", "{}\n/* open", 2),
        ("a.json", "[\nNaN]", 2),
        ("a.sh", "echo\nfi\n", 2),
        ("a.sh", "for a in b; do\n  echo\ndone\ndone\n", 4),
        ("a.sh", "if a; then\nfi\n", 2),
        ("a.yml", "a:\n\tb: 1\n", 2),
        ("a.yml", 'a: 1\nb: "open\nc: 2\n', 2),
        ("a.yml", "é: 1\nb: \x01\n", 2),
    ],
)
async def test_a_break_that_a_grammar_lets_pass_is_reported(project, path, text, line):
    assert f"syntax near line {line}:" in (await project.write_file(path, text))["warning"]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", "async def f[T: (int, list[str]) = int, *Ts, **P](a: T): ...\nclass A[T](B[T]): ...\n"),
        ("a.py", "if a: type B[T = int] = list[T]\ntype = 3\n"),
        ("a.py", 'x = f"{d["k"]} {"\\n".join(a)!r:{w}}" "b"\ny = f"""{1 # one\n}"""\n'),
        ("a.py", 'x = t"{a}" rt"\\d{b!r}"\n'),
        ("a.py", "try: ...\nexcept A, b.B: ...\ntry: ...\nexcept* A, B: ...\n"),
        ("a.py", "lazy import a\nlazy from b import c\nx = [*f(a, b) for a in c], {**d for d in e}\n"),
        ("a.json", '// a\n{"b": "//", /* c */ "d": [1e+10, "NaN", ",]",],}\n'),
        ("tsconfig.app.json", '{"a": 1,}'),
        ("a.toml", 'a = {\n  b = "\\e",\n}\n'),
        ("a.sh", "echo done fi\nif a; then # b\n  done=1\nfi\nwhile a; do :; done\n"),
        ("a.yml", "a: !Ref b\nc: [http://d:1]\n---\ne: ${{ f }}\n"),
        ("a.yml", 'a: "\\ud83d\\ude00"\nb: c\u2028d\n'),
    ],
)
async def test_valid_text_in_a_newer_dialect_is_not_called_broken(project, path, text):
    assert "warning" not in await project.write_file(path, text)


async def test_a_moved_file_is_compared_with_what_it_was(project):
    project.put({"chart.yaml": "{{- if .a }}\nb: 1\n", "a.py": "b = 1\n"})
    for old, new in [("chart.yaml", "c.yaml"), ("c.yaml", "d.yaml"), ("a.py", "b.py")]:
        await project.move_file(old, new)
    assert "warning" not in await project.edit("d.yaml", "1", "2")
    assert "breaks" in (await project.edit("b.py", "1", "("))["warning"]


async def _listed(project, path):
    return [
        "{kind} {name} {line}-{end_line}".format(**one)
        for one in (await project.outline(path))["definitions"]
    ]


@pytest.mark.parametrize(
    ("source", "found"),
    [
        ("exports.run = async () => { let a }", ["function exports.run"]),
        ("module.exports = { a() {}, b: 1 }", ["variable module.exports", "method module.exports.a"]),
        ("A.prototype.b = c = function () {}; a.d = 1", ["method A.prototype.b"]),
        ("const a = { b() {}, c: { d: () => 1 } }", ["variable a", "method a.b", "method a.c.d"]),
        ("const A = class { b = () => 1 }", ["class A", "method A.b"]),
        ("export default function () { let a }", ["function default"]),
        ("export default function a() {}", ["function a"]),
        (
            "(function () { function a() { let b } })(); !function () { var c }()",
            ["function a", "variable c"],
        ),
        ("(() => { class A {} }).call(this)", ["class A"]),
        ("(function (make) { make() })(function () { function a() {} })", ["function a"]),
        ("var A = (function () { function b() {} })()", ["variable A", "function A.b"]),
        ("for (let i = 0; ; ) { const a = 1 }; each(function () { var b })", []),
    ],
)
@pytest.mark.parametrize("path", ["a.js", "a.ts"])
async def test_the_outline_of_a_script(project, path, source, found):
    project.put({path: source})
    assert await _listed(project, path) == [f"{one} 1-1" for one in found]


async def test_a_yaml_key_ends_with_its_value(project):
    project.put({"a.yml": 'a:\n  b: |\n    x\n\n# c\nc: [\n  {d: 1}\n]\n"e":\n---\n{f: {g: 1}}'})
    assert await _listed(project, "a.yml") == [
        *("key a 1-4", "key a.b 2-4", "key c 6-8", "key e 9-9", "key f 11-11", "key f.g 11-11")
    ]


async def test_a_long_yaml_file_is_read_to_its_end(project):
    text = "a:\n  b:\n" + "    - 1\n" * 33_000 + "  c: 2\nd: 3\n"
    assert "warning" not in await project.write_file("a.yaml", text)
    assert (await _listed(project, "a.yaml"))[2:] == ["key a.c 33003-33003", "key d 33004-33004"]
    assert "line 33004" in (await project.edit_file("a.yaml", "d: 3", "d: e: 3"))["warning"]


async def test_an_outline_names_a_file_that_it_did_not_understand(project):
    project.put({"a.yml": "a: 1\nb: c: d\ne: 1\n", "b.js": "function f( {", "c.py": "a = 1"})
    assert (await project.outline("."))["note"].endswith("not understood: a.yml, b.js.")


@pytest.mark.parametrize(
    "line", ["if ! { true; }; then :; fi", "time for a in 1; do :; done", "coproc X { :; }"]
)
async def test_bash_that_the_grammar_misreads_draws_no_warning(project, line):
    assert "warning" not in await project.write_file("t.sh", line + "\n")


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("a.ipynb", '{"cells": [{"source": ["x = 1"]}]}', '{"cells": [{"source": ["x = "1""]}]}'),
        ("a.ipynb", '{"cells": []}', '{"cells": []} // none'),
        ("new.ipynb", None, '{"cells": [}'),
        ("package.json", '{"a": 1}', '{"a": 1 /* why */}'),
        ("composer.lock", '{"a": 1}', '{"a": 1,}'),
        ("a.jsonc", '{"a": 1,} // fine', '{"a": 1 "b": 2}'),
        ("a.jsonl", '{"a": 1}\n\n{"a": 2}\n', '{"a": 1}\n{"a":\n2}\n'),
        ("a.unheard-of", '{"a": 1}', '{"a": 1'),
    ],
)
async def test_json_by_another_name_is_checked(project, path, before, after):
    if before:
        assert "warning" not in await project.write_file(path, before)
        await project.apply()
    assert "breaks the file's syntax" in (await project.write_file(path, after))["warning"]
    assert "breaks the file's syntax" in (await project.changeset.pending())[0].warning


async def test_a_file_that_only_starts_like_json_is_not_checked(project):
    project.put({"a.ini": "[section]\na = 1\n"})
    assert "warning" not in await project.edit("a.ini", "1", "{")
