import pytest

SOURCES = {
    "a.py": (
        "LIMIT = 1\n@cache\nclass A:\n    def m(self):\n        x = (1)\n\nasync def f(): ...\n",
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
async def test_outline(desk, path):
    desk.put({path: SOURCES[path][0]})
    found = (await desk.outline(path))["definitions"]
    assert ", ".join("{kind} {name} {line}-{end_line}".format(**one) for one in found) == SOURCES[path][1]


async def test_the_outline_of_a_folder_sees_staged_files(desk):
    desk.put({"d/a.py": "def f(): ...\n", "d/notes.txt": "def no(): ..."})
    await desk.write_file("d/b.go", "package p\nfunc G() {}\n")
    assert [(one["path"], one["name"]) for one in (await desk.outline("d"))["definitions"]] == [
        ("d/a.py", "f"),
        ("d/b.go", "G"),
    ]
    with pytest.raises(ValueError, match="cannot parse"):
        await desk.outline("d/notes.txt")


@pytest.mark.parametrize("path", SOURCES)
async def test_broken_syntax_is_reported_until_it_is_mended(desk, path):
    source = SOURCES[path][0]
    whole = "(1)" if "(1)" in source else "[1]"
    assert "warning" not in await desk.write_file(path, source)
    await desk.apply()
    assert "syntax" in (await desk.edit_file(path, whole, whole[:2]))["warning"]
    assert "syntax" in (await desk.changeset.pending())[0].warning
    assert "warning" not in await desk.edit_file(path, whole[:2], whole.replace("1", "7"))
    assert (await desk.changeset.pending())[0].warning == ""


async def test_wrong_indentation_is_reported_with_its_line(desk):
    result = await desk.write_file("a.py", "def f():\n    a = 1\n      b = 2\n")
    assert "line 3: unexpected indent" in result["warning"]


async def test_old_faults_and_newer_python_are_not_reported(desk, recwarn):
    desk.put({"old.py": "x = 1\ndef f(:\n"})
    assert "warning" not in await desk.edit("old.py", "1", "2")
    assert "warning" not in await desk.write_file("new.py", "type Pair[T] = tuple[T, T]\n")
    assert "warning" not in await desk.write_file("escape.py", "x = '\\d'\n")
    assert not recwarn.list


@pytest.mark.parametrize(
    ("path", "text", "new", "line"),
    [
        ("a.py", "a = 1\nHERE\n", 'print "x"', 2),
        ("a.py", "a = 1\nHERE\n", "f(a=1, 2)", 2),
        ("a.yml", "a: 1\nb:\n  c: 2\n  e: HERE\n", "2\n d: 3", 4),
    ],
)
async def test_a_break_is_found_and_placed_near_the_edit(desk, path, text, new, line):
    desk.put({path: text})
    assert f"near line {line}" in (await desk.edit(path, "HERE", new))["warning"]
