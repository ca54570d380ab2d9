import pytest

from greenroom.tui.sources.fuzzy_paths import Finder

PATHS = [
    "src/api.py",
    "src/rapid.py",
    "tests/test_api.py",
    "api/README.md",
    "web/[slug]/page.tsx",
    "src/Basket.java",
]


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("api", ["src/api.py", "src/rapid.py", "tests/test_api.py", "api/README.md"]),
        ("tstapi", ["tests/test_api.py"]),
        ("[slug", ["web/[slug]/page.tsx"]),
        ("baksat", []),
        ("bakset", ["src/Basket.java"]),
    ],
)
def test_names_come_before_folders_and_scattered_letters(query, best):
    assert Finder(PATHS).find(query, 4) == best


def test_the_last_of_many_files_is_found():
    paths = [f"pkg{number // 100}/module_{number}.py" for number in range(100_000)]
    assert Finder([*paths, "very/deep/down/the/tree/needle_in_hay.py"]).find("ndlhay", 8) == [
        "very/deep/down/the/tree/needle_in_hay.py"
    ]
