"""One change across many files, beside things that only look alike."""

from tests.evals.task import Task

TASKS = [
    Task(
        "rename-function",
        "Rename the function lookup to find everywhere. Leave warm_lookup and lookup_all as they are.",
        {
            "store.py": """
                def lookup(key):
                    return key * 2


                def warm_lookup(keys):
                    return {key: lookup(key) for key in keys}


                def lookup_all(keys):
                    return list(warm_lookup(keys).values())
                """,
            **{
                f"views/view_{n}.py": f"from store import lookup\n\n\ndef show():\n    return lookup({n})\n"
                for n in range(24)
            },
        },
        check=r"""
            import importlib, store
            assert store.find(2) == 4 and store.lookup_all([1]) == [2] and store.warm_lookup([3]) == {3: 6}
            assert all(importlib.import_module(f"views.view_{n}").show() == 2 * n for n in range(24))
            assert not mentions(r"\blookup\b")
            """,
        solution=r'rename(r"\blookup\b", "find")',
    ),
    Task(
        "rename-module",
        "Move app/utils.py to app/text.py, and update whatever imports it.",
        {
            "app/__init__.py": "",
            "app/utils.py": "def slug(title):\n    return '-'.join(title.lower().split())\n",
            "app/date_utils.py": "def year(date):\n    return date[:4]\n",
            "app/posts.py": """
                from . import date_utils, utils


                def address(date, title):
                    return f"/{date_utils.year(date)}/{utils.slug(title)}"
                """,
            "app/tags.py": "from .utils import slug\n\n\ndef tag(text):\n    return '#' + slug(text)\n",
            "main.py": "import app.utils\n\nprint(app.utils.slug('Hello There'))\n",
        },
        check="""
            from app import date_utils, posts, tags, text
            assert not Path("app/utils.py").exists() and text.slug("A B") == "a-b"
            assert posts.address("2020-01-02", "A B") == "/2020/a-b" and tags.tag("C D") == "#c-d"
            assert run("main.py").stdout == "hello-there\\n"
            """,
        solution=r"""
            read("app/utils.py")
            call_tool("move_file", {"path": "app/utils.py", "to": "app/text.py"})
            rename(r"\butils\b", "text")
            """,
    ),
    Task(
        "rename-setting",
        "Rename the setting timeout to timeout_seconds in the code, the JSON files and the README. "
        "idle_timeout and urlopen's own keyword keep their names.",
        {
            "config/dev.json": '{"timeout": 5, "idle_timeout": 60}\n',
            "config/prod.json": '{"timeout": 30, "idle_timeout": 600}\n',
            "README.md": "# Client\n\n- `timeout`: how long a request may take\n- `idle_timeout`: the pool's\n",
            "client.py": """
                import json
                from pathlib import Path
                from urllib.request import urlopen


                def get(url, stage, opener=urlopen):
                    settings = json.loads(Path(f"config/{stage}.json").read_text())
                    return opener(url, timeout=settings["timeout"])
                """,
        },
        check="""
            from client import get
            assert get("url", "prod", lambda url, timeout: timeout) == 30
            assert json.loads(Path("config/dev.json").read_text()) == {"timeout_seconds": 5, "idle_timeout": 60}
            assert re.findall(r"- `(\\w+)`", Path("README.md").read_text()) == ["timeout_seconds", "idle_timeout"]
            """,
        solution="""
            rename('"timeout"', '"timeout_seconds"')
            rename("`timeout`", "`timeout_seconds`")
            """,
    ),
    Task(
        "rename-one-method",
        "Rename the method Invoice.total to Invoice.amount_due, with its callers. Basket.total stays.",
        {
            "models.py": """
                class Basket:
                    def __init__(self, prices):
                        self.prices = prices

                    def total(self):
                        return sum(self.prices)


                class Invoice:
                    def __init__(self, basket, paid):
                        self.basket, self.paid = basket, paid

                    def total(self):
                        return self.basket.total() - self.paid
                """,
            "reminders.py": "def overdue(invoices):\n    return [each for each in invoices if each.total() > 0]\n",
            "receipts.py": 'def line(invoice):\n    return f"{invoice.total()} of {invoice.basket.total()}"\n',
        },
        check="""
            import receipts, reminders
            from models import Basket, Invoice
            invoice = Invoice(Basket([3, 4]), 2)
            assert invoice.amount_due() == 5 and reminders.overdue([invoice]) == [invoice]
            assert receipts.line(invoice) == "5 of 7"
            assert not hasattr(Invoice, "total") and not hasattr(Basket, "amount_due")
            """,
        solution="""
            edit("models.py", "total(self):\\n        return self.b", "amount_due(self):\\n        return self.b")
            edit("reminders.py", "each.total", "each.amount_due")
            edit("receipts.py", "invoice.total", "invoice.amount_due")
            """,
    ),
]
