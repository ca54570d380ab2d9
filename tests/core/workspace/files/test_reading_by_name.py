import pytest

from tests.support.files import SECRET

# A line that the read must give starts with ">".
_SOURCES = [
    (
        "a.py",
        "Cart.total",
        """\
 class Cart:
     x = 1  # Of x.
>    # In cents.
>    @property  # Read only.
>    def total(self):
>        return 1
     def subtotal(self): ...
 def total(): ...
""",
    ),
    ("a.py", "f", ' TEXT = """\n # Not a comment."""\n>def f(): ...\n # Far.\n \n>def f(): ...\n'),
    ("a.py", "Cart", " import a\n># Holds items.\n>class Cart:\n>    pass\n"),
    ("a.py", "A.f", " class A:\n>    # First.\n>    def f(self): ...\n"),
    ("a.js", "Cart.add", " let a;\n>/**\n> * Adds.\n>\n> */\n>Cart.prototype.add = function () {};\n"),
    (
        "a.ts",
        "get",
        " class A {\n   x = 1;\n>  // Gets.\n>  @Get({\n>  }) // Why.\n>  @Auth()\n>  get() {}\n }\n",
    ),
    ("a.py", "inner", " def outer():\n>    def inner(): ...\n"),
    ("a.py", "f", " def outer():\n     f = 1\n>def f(): ...\n"),
    ("a.ts", "create.set", " const create = () => {\n>  const set = () => {\n>  };\n };\n"),
    ("a.yml", "test.steps", " jobs:\n   test:\n>    steps:\n>      - a\n"),
    ("a.tsx", "App()", ">/** The app. */\n>export const App = () => (\n>  <p />\n>);\n"),
    ("a.go", "Stack.Push", " package a\n>// Push adds.\n>func (s *Stack[T]) Push(v T) {\n>}\n"),
    ("a.rs", "Stack::push", " impl<T> Stack<T> {\n>    /// Adds.\n>    #[inline]\n>    fn push() {}\n }\n"),
    ("a.rs", "Stack", " use a;\n>/// A stack.\n>#[derive(Debug)]\n>struct Stack;\n \n>impl Stack {}\n"),
    ("A.java", "A", " package a;\n>/** Doc. */\n>@Entity\n>class A {\n>  A() {}\n>}\n"),
    ("a.c", "main", " int a; /* Of a. */\n>/* Starts\n>   here. */\n>int\n>main(void) {\n>}\n"),
    ("a.sh", "build", " set -e\n># Builds.\n>build() {\n>  make\n>}\n"),
    ("a.json", "scripts", ' {\n>  "scripts": {\n>    "a": "b"\n>  }\n }\n'),
    ("a.toml", "tool.ruff", ' [a]\n b = 1\n \n># Lint.\n>[tool.ruff]\n>c = "d"\n'),
    ("a.yml", "jobs.test", " jobs:\n   lint: 1\n>  # Slow.\n>  test:\n>    a: b\n"),
]


@pytest.mark.parametrize(("path", "name", "marked"), _SOURCES)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
async def test_a_definition_comes_with_its_comments_and_decorators(project, path, name, marked, ending):
    lines = marked.splitlines()
    project.put({path: "".join(line[1:] + ending for line in lines)})
    wanted = {number: line[1:] for number, line in enumerate(lines, 1) if line[0] == ">"}
    result = await project.read_file(path, name=name)
    shown = [line.split("\t") for line in result["content"].split("\n") if line]
    assert {int(number): line for number, line in shown} == wanted
    assert (result["returned_lines"], result["total_lines"]) == (len(wanted), len(lines))
    raw = await project.read_file(path, name=name, raw=True)
    assert raw["content"] == "".join(line + ending for line in wanted.values())


async def test_a_read_by_name_is_staged_masked_and_windowed(project):
    project.put({"a.py": f"x = 1\ndef old():\n    a = '{SECRET}'\n    b = 2\ny = 2\n"})
    await project.edit_file("a.py", "old", "new")
    assert (await project.read_file("a.py", 3, 1, name="new"))[
        "content"
    ] == "     3\t    a = '[masked:secret]'"
    assert (await project.read_file("a.py", 3, 9, name="new"))["returned_lines"] == 2
    with pytest.raises(ValueError, match="ends at line 4"):
        await project.read_file("a.py", 5, name="new")


@pytest.mark.parametrize(
    ("path", "name", "said"),
    [
        ("a.py", "Cart.totl", "Did you mean 'Cart.total'"),
        ("a.py", "zzz", "It defines Cart, Cart.total"),
        ("a.md", "x", "works for Python"),
    ],
)
async def test_a_missed_name_says_what_there_is(project, path, name, said):
    project.put({path: "class Cart:\n    def total(self): ...\n"})
    with pytest.raises(ValueError, match=said):
        await project.read_file(path, name=name)
