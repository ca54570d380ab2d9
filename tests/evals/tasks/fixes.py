"""Find the cause of a fault, and mend it."""

from tests.evals.task import Task

TASKS = [
    Task(
        "fix-last-page",
        "test_paging.py fails. Fix the code.",
        {
            "paging.py": '''
                def page_count(items, size):
                    return len(items) // size


                def page(items, size, number):
                    """Pages count from 1."""
                    if not 1 <= number <= page_count(items, size):
                        raise IndexError(number)
                    return items[(number - 1) * size : number * size]
                ''',
            "test_paging.py": """
                import unittest

                from paging import page


                class Paging(unittest.TestCase):
                    def test_the_last_page_may_be_short(self):
                        self.assertEqual(page([1, 2, 3, 4, 5], 2, 3), [5])
                """,
        },
        check="""
            from paging import page, page_count
            assert [page_count(range(n), 3) for n in (1, 3, 4, 6, 7)] == [1, 1, 2, 2, 3]
            assert page(list("abcdefg"), 3, 3) == ["g"] and raises(IndexError, page, [1, 2], 2, 2)
            """,
        solution='edit("paging.py", "len(items) // size", "-(-len(items) // size)")',
    ),
    Task(
        "fix-shared-cart",
        "Customers report that a new cart sometimes holds another customer's items. Find out why and fix it.",
        {
            "shop/__init__.py": "",
            "shop/cart.py": """
                class Cart:
                    def __init__(self, owner, items=[]):
                        self.owner = owner
                        self.items = items

                    def add(self, item):
                        self.items.append(item)
                """,
            "shop/sessions.py": """
                from shop.cart import Cart

                _carts = {}


                def cart_of(user):
                    return _carts.setdefault(user, Cart(user))
                """,
        },
        check="""
            from shop.cart import Cart
            from shop.sessions import cart_of
            cart_of("ana").add("tea")
            assert (cart_of("bo").items, cart_of("ana").items, Cart("cy").items) == ([], ["tea"], [])
            assert Cart("di", ["jam"]).items == ["jam"]
            """,
        solution="""
            edit("shop/cart.py", "items=[]", "items=()")
            edit("shop/cart.py", "= items", "= list(items)")
            """,
    ),
    Task(
        "fix-version-order",
        "`python3 latest.py 1.9.0 1.10.0` prints 1.9.0. It should print the newest version. Fix the cause.",
        {
            "latest.py": "import sys\n\nfrom versions import newest\n\nprint(newest(sys.argv[1:]))\n",
            "versions.py": """
                def parse(version):
                    return tuple(version.removeprefix("v").split("."))


                def newest(versions):
                    return max(versions, key=parse)


                def is_upgrade(old, new):
                    return parse(new) > parse(old)
                """,
        },
        check="""
            from versions import is_upgrade
            assert run("latest.py", "v2.3.10", "2.3.9", "1.99.0").stdout.strip() == "v2.3.10"
            assert is_upgrade("9.0.0", "10.0.0") and not is_upgrade("0.12.0", "0.2.0")
            """,
        solution="""
            edit("versions.py", "tuple(", "tuple(map(int, ")
            edit("versions.py", '"."))', '".")))')
            """,
    ),
    Task(
        "fix-shell-spaces",
        "backup.sh loses files whose names hold spaces. Fix it.",
        {
            "backup.sh": """
                #!/bin/sh
                # Usage: sh backup.sh FROM TO. Copies each .txt file as NAME.txt.bak.
                mkdir -p $2
                for file in $(ls $1/*.txt); do
                    cp $file $2/$(basename $file).bak
                done
                """
        },
        check="""
            source, target = Path("check in"), Path("check out")
            source.mkdir(exist_ok=True)
            for name in ("a b.txt", "c.txt", "d.md"):
                (source / name).write_text(name)
            subprocess.run(["sh", "backup.sh", source, target], capture_output=True)
            copied = {path.name: path.read_text() for path in target.glob("*")}
            assert copied == {"a b.txt.bak": "a b.txt", "c.txt.bak": "c.txt"}
            """,
        solution="""
            edit("backup.sh", "-p $2", '-p "$2"')
            edit("backup.sh", "$(ls $1/*.txt)", '"$1"/*.txt')
            edit("backup.sh", "$file $2/$(basename $file).bak", '"$file" "$2/$(basename "$file").bak"')
            """,
    ),
]
