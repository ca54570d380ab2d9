"""Crunch more data than fits in an observation. The checks hold the results, so changing the input is no help."""

import json
import random
from collections import Counter

from tests.evals.task import Task

_random = random.Random(7)

_SALES = [
    (
        _random.choice(["north", "south", "east", "west"]),
        _random.randint(1, 9),
        _random.randint(100, 5000),
        n % 13 == 0,
    )
    for n in range(3000)
]
_REVENUE = Counter()
for _region, _count, _cents, _refunded in _SALES:
    _REVENUE[_region] += 0 if _refunded else _count * _cents

_VISITS = [
    (f"/item/{_random.randint(1, 12)}", _random.choice([200, 200, 200, 404, 500, 503])) for _ in range(4000)
]
_FAILING = Counter(path for path, status in _VISITS if status >= 500)

_PEOPLE = [_random.randint(1, 700) for _ in range(1500)]
_SPELLINGS = ["user{}@example.com", "User{}@Example.com", " user{}@example.com ", "USER{}@EXAMPLE.COM"]

_OWED = {n: _random.randint(10, 900) for n in range(1, 801)}
_PAYMENTS = [(n, part) for n, owed in _OWED.items() for part in (owed - 5, 5) if _random.random() < 0.97]

TASKS = [
    Task(
        "data-revenue",
        "From sales.csv, write revenue.json: an object from each region to its revenue in cents. "
        "Leave out refunded sales.",
        {
            "sales.csv": "region,quantity,unit_cents,refunded\n"
            + "".join(f"{r},{q},{c},{'yes' if refunded else 'no'}\n" for r, q, c, refunded in _SALES)
        },
        check=f"""assert json.loads(Path("revenue.json").read_text()) == {dict(_REVENUE)}""",
        solution="""
            totals = {}
            for line in read("sales.csv").splitlines()[1:]:
                region, quantity, cents, refunded = line.split(",")
                totals[region] = totals.get(region, 0) + (int(quantity) * int(cents) if refunded == "no" else 0)
            write("revenue.json", json.dumps(totals))
            """,
    ),
    Task(
        "data-server-errors",
        "Over all files in logs/, count the responses with a 5xx status for each path, ignoring query strings. "
        "Write errors.json: an object from path to count.",
        {
            f"logs/access-{day}.log": "".join(
                f'"GET {path}{"?ref=mail" * (n % 3 == 0)} HTTP/1.1" {status} {480 + n % 50}\n'
                for n, (path, status) in enumerate(_VISITS[day::5])
            )
            for day in range(5)
        },
        check=f"""assert json.loads(Path("errors.json").read_text()) == {dict(_FAILING)}""",
        solution="""
            counts = {}
            for hit in call_tool("grep", {"pattern": '" 5[0-9][0-9] ', "path": "logs"})["matches"]:
                path = hit["text"].split()[1].split("?")[0]
                counts[path] = counts.get(path, 0) + 1
            write("errors.json", json.dumps(counts))
            """,
    ),
    Task(
        "data-duplicates",
        "signups.txt holds addresses, with duplicates that differ in case or in the space around them. "
        "Write unique.txt: each address once, in lower case, in the order of first appearance.",
        {"signups.txt": "".join(_SPELLINGS[place % 4].format(n) + "\n" for place, n in enumerate(_PEOPLE))},
        check=f"""
            expected = [f"user{{n}}@example.com" for n in {list(dict.fromkeys(_PEOPLE))}]
            assert Path("unique.txt").read_text().splitlines() == expected
            """,
        solution="""
            seen = {address: True for address in read("signups.txt").lower().split()}
            write("unique.txt", "\\n".join(seen))
            """,
    ),
    Task(
        "data-unpaid",
        "invoices.json says what was billed, and payments.jsonl what was paid, sometimes in parts. "
        "How much is still owed in all? Answer with the number alone.",
        {
            "invoices.json": json.dumps([{"id": n, "amount": owed} for n, owed in _OWED.items()], indent=1),
            "payments.jsonl": "".join(
                json.dumps({"invoice": n, "paid": part}) + "\n" for n, part in _PAYMENTS
            ),
        },
        check=f"assert numbers(answer) == {{{sum(_OWED.values()) - sum(part for _, part in _PAYMENTS)}}}",
        solution="""
            billed = sum(invoice["amount"] for invoice in json.loads(read("invoices.json")))
            answer = billed - sum(json.loads(line)["paid"] for line in read("payments.jsonl").splitlines())
            """,
    ),
]
