"""The demo's scratch project: a box office that loses a cent in three places."""

from pathlib import Path

FILES = {
    "README.md": """\
# Box office

Sells tickets and snacks, and gives refunds. Run the tests with `python -m unittest`.
""",
    ".gitignore": "__pycache__/\n",
    "boxoffice/__init__.py": "",
    "boxoffice/money.py": '''\
"""Amounts are kept in whole cents."""


def show(cents):
    return f"${cents // 100}.{cents % 100:02}"
''',
    "boxoffice/tickets.py": '''\
"""Seats for a show."""

from . import money


def total(price, seats):
    return int(price * 100) * seats


def receipt(price, seats):
    return money.show(total(price, seats))
''',
    "boxoffice/snacks.py": '''\
"""The bar in the interval."""

from . import money

MENU = {"tea": 2.30, "ice cream": 4.35}


def bill(*names):
    prices = [MENU[name] for name in names]
    due = sum(int(p * 100) for p in prices)
    return money.show(due)
''',
    "boxoffice/refunds.py": '''\
"""Money back for a cancelled show."""

from . import money


def refund(paid):
    cents = int(paid * 100)
    return money.show(cents)
''',
    "tests/__init__.py": "",
    "tests/test_sales.py": """\
from unittest import TestCase

from boxoffice import money, refunds, snacks, tickets

# Every amount up to $5,000.
CENTS = range(500_000)


class Sales(TestCase):
    def test_one_seat(self):
        self.assertEqual(tickets.receipt(19.99, 1), "$19.99")

    def test_a_row(self):
        self.assertEqual(tickets.receipt(12.50, 8), "$100.00")

    def test_any_price(self):
        for cents in CENTS:
            self.assertEqual(tickets.total(cents / 100, 1), cents)

    def test_snacks(self):
        self.assertEqual(snacks.bill("tea", "ice cream"), "$6.65")

    def test_refunds(self):
        for cents in CENTS:
            self.assertEqual(refunds.refund(cents / 100), money.show(cents))
""",
}


def make_project(root: Path) -> Path:
    """Write the project's files into `root`, and return that."""
    for name, text in FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")
    return root
