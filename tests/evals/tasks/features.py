"""Add something, and keep what worked."""

from tests.evals.task import Task

TASKS = [
    Task(
        "add-json-flag",
        'Add a --json flag to count.py, which prints {"lines": N, "words": N} in place of the text.',
        {
            "count.py": """
                import argparse
                from pathlib import Path

                parser = argparse.ArgumentParser()
                parser.add_argument("file", type=Path)
                arguments = parser.parse_args()
                text = arguments.file.read_text()
                lines, words = len(text.splitlines()), len(text.split())
                print(f"{lines} lines, {words} words")
                """
        },
        check="""
            Path("check.txt").write_text("one two\\nthree\\n")
            assert run("count.py", "check.txt").stdout == "2 lines, 3 words\\n"
            assert json.loads(run("count.py", "--json", "check.txt").stdout) == {"lines": 2, "words": 3}
            """,
        solution="""
            edit("count.py", "import argparse", "import argparse\\nimport json")
            edit("count.py", "arguments =", 'parser.add_argument("--json", action="store_true")\\narguments =')
            edit("count.py", "print(", 'print(json.dumps({"lines": lines, "words": words}) if arguments.json else ')
            """,
    ),
    Task(
        "add-parser",
        "Implement parse in duration.py, as its docstring says.",
        {
            "duration.py": '''
                def parse(text):
                    """The seconds in a duration such as "1h30m", "45s" or "2h5s".

                    The units are h, m and s, each at most once and in that order. Anything else, the empty
                    string too, raises ValueError.
                    """
                    raise NotImplementedError
                '''
        },
        check="""
            from duration import parse
            assert [parse(text) for text in ("1h30m", "45s", "2h5s", "0m", "100m")] == [5400, 45, 7205, 0, 6000]
            assert all(raises(ValueError, parse, text) for text in ("", "5", "h", "5s1h", "1m1m", "-1s", "1hx"))
            """,
        solution=r"""
            body = r'''found = re.fullmatch(r"(?:(\d+)h)?(?:(\d+)m)?(?:(\d+)s)?", text)
                if not text or not found:
                    raise ValueError(text)
                return sum(int(part or 0) * unit for part, unit in zip(found.groups(), (3600, 60, 1)))'''
            write("duration.py", "import re\n\n\n" + read("duration.py").replace("raise NotImplementedError", body))
            """,
    ),
    Task(
        "add-eviction",
        "Give Cache an optional max_size. When it is full, a new key evicts the one that was least recently "
        "read or written. With no max_size it stays unbounded.",
        {
            "cache.py": """
                class Cache:
                    def __init__(self):
                        self._values = {}

                    def get(self, key, default=None):
                        return self._values.get(key, default)

                    def put(self, key, value):
                        self._values[key] = value
                """
        },
        check="""
            from cache import Cache
            small, unbounded = Cache(max_size=2), Cache()
            small.put("a", 1), small.put("b", 2), small.get("a"), small.put("c", 3)
            assert small.get("b", "gone") == "gone"
            small.put("a", 4), small.put("d", 5)
            assert [small.get(key) for key in "acd"] == [4, None, 5]
            for number in range(2000):
                unbounded.put(number, number)
            assert unbounded.get(0) == 0
            """,
        solution="""
            edit("cache.py", "(self):", "(self, max_size=None):\\n        self._max_size = max_size")
            edit("cache.py", "self._values[key] = value", '''self._values.pop(key, None)
                    self._values[key] = value
                    if self._max_size is not None and len(self._values) > self._max_size:
                        del self._values[next(iter(self._values))]''')
            edit("cache.py", "return self", '''if key in self._values:
                        self.put(key, self._values[key])
                    return self''')
            """,
    ),
    Task(
        "add-exporter",
        "Add an export format named tsv, with tabs between values, the way that the other formats are added.",
        {
            "exporters/__init__.py": """
                from exporters import commas, pipes

                FORMATS = {"csv": commas.export, "psv": pipes.export}
                """,
            **{
                f"exporters/{name}.py": f"""
                    def export(rows):
                        return "".join("{mark}".join(map(str, row)) + "\\n" for row in rows)
                    """
                for name, mark in (("commas", ","), ("pipes", "|"))
            },
            "README.md": "# Formats\n\nEach has a module, and a line here.\n\n- csv: commas\n- psv: pipes\n",
        },
        check="""
            from exporters import FORMATS
            assert FORMATS["tsv"]([("a", 1), ("b", 2)]) == "a\\t1\\nb\\t2\\n" and FORMATS["csv"]([(1, 2)]) == "1,2\\n"
            assert FORMATS["tsv"].__module__ not in ("exporters", "exporters.commas", "exporters.pipes")
            assert mentions("- tsv", "README.md")
            """,
        solution="""
            write("exporters/tabs.py", read("exporters/pipes.py").replace("|", "\\\\t"))
            edit("exporters/__init__.py", "commas, pipes", "commas, pipes, tabs")
            edit("exporters/__init__.py", "}", ', "tsv": tabs.export}')
            write("README.md", read("README.md") + "- tsv: tabs\\n")
            """,
    ),
]
