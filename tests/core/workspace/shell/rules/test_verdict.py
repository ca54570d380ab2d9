import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from greenroom.core.errors import ConfigurationError
from greenroom.core.workspace.policy import Policy
from greenroom.core.workspace.shell.rules.store import Rule
from greenroom.core.workspace.shell.rules.verdict import judge


@pytest.fixture
def verdict(root):
    (root / "src").mkdir()
    for name in ("src/a.py", "src/server.key", ".env", ".env.example", "../notes"):
        (root / name).touch()
    (root / "away").symlink_to(root.parent)

    def verdict(line, *rules, mode="ask", wanted=None, sandboxed=True):
        policy = Policy(root=root, mode=mode)
        return judge(line, wanted, policy, [Rule.read(rule) for rule in rules], sandboxed=sandboxed)

    return verdict


@pytest.mark.parametrize("sandboxed", [True, False])
@pytest.mark.parametrize(
    ("rules", "line"),
    [
        (["git status"], "git status --short"),
        (["git status"], "git --no-pager 'status'"),
        (["echo"], "echo x 2>&1"),
        (["echo"], "echo x >/dev/null 2> /dev/null"),
        (["cd", "git diff"], "cd src && git diff"),
        (["pytest *", "tail"], 'pytest -k "a and b" \\\n  tests/*.py 2>&1 | tail -5 # why'),
        (["echo", "date"], 'echo "$HOME: $(date)" `date`; (date) &'),
        (["git commit", "cat"], "git commit -m \"$(cat <<'EOF'\nFix $(it)\n\nEOF\n)\""),
        (["timeout 60 pytest"], "timeout 60 pytest -q"),
        (["python"], "python -c 'print(1)'"),
        (["find"], "find . -name '*.py'"),
        (["git rebase"], "git rebase --continue"),
    ],
)
def test_a_rule_allows(verdict, rules, line, sandboxed):
    assert verdict(line, *rules, sandboxed=sandboxed).reason == ""


@pytest.mark.parametrize("sandboxed", [True, False])
@pytest.mark.parametrize(
    ("rule", "line"),
    [
        *(
            ("git status", f"git status{joint}touch m")
            for joint in (" && ", "; ", " || ", " | ", " & ", "\n")
        ),
        ("git status", "git status $(touch m)"),
        ("git status", "git status `touch m`"),
        ("git status", 'git status "a$(touch m)"'),
        ("git status", "git status <(touch m)"),
        ("git status", "git status\n\\\ntouch m"),
        ("git status", "git status ${a:-$(touch m)}"),
        ("git status", "git status <<EOF\n`touch m`\nEOF"),
        ("git status", "git statusx"),
        ("git status", "./git status"),
        ("git status", "GIT_DIR=x git status"),
        ("git status", "PATH=.; git status"),
        ("git status", "git() { touch m; }; git status"),
        ("git status", "git status 'unclosed"),
        ("git status", "git status\r; touch m"),
        ("echo", "echo x > keep.txt"),
        ("echo", "echo x >> keep.txt"),
        ("echo", "echo x >&keep.txt"),
        ("echo", "> keep.txt echo x"),
        ("echo", "{ echo x; } > keep.txt"),
        ("echo", "echo $((a[$(touch m)]))"),
        ("echo", "$cmd x"),
        ("pytest", "timeout 5 pytest"),
        ("env", "env touch m"),
        ("xargs -I", "xargs -I{} touch m"),
        ("sudo -u me", "sudo -u me touch m"),
        ("git", "git -c alias.x='!touch m' x"),
        ("git diff", "git diff --output=m"),
        ("git fetch", "git fetch --upload='touch m' ."),
        ("git rebase", "git rebase -ix 'touch m'"),
        ("find", "find . -exec touch m ';'"),
        ("find", "find . >/dev/null -delete"),
        ("find", "find . -del\\\nete"),
        ("find", "find . {-delete,}"),
        ("find", 'find . $(echo -delete) "-del"ete'),
        ("rg", "rg --pre ./x a"),
        ("make test", "make test SHELL=./x"),
        ("go test", "go test -exec ./x"),
        ("uv run cargo test", "uv run cargo test --config 'x=1'"),
        ("./manage.py", "./manage.py shell -c 1"),
        ("python manage.py", "python manage.py shell -c 1"),
        ("tox", "tox exec -- python -c 1"),
        ("cat", "cat .env"),
        ("cd", "cd ~ && cat notes"),
        ("cd", "cd .. && cat notes"),
    ],
)
def test_nothing_rides_on_a_rule(verdict, rule, line, sandboxed):
    assert verdict(line, rule, sandboxed=sandboxed).reason


@pytest.mark.parametrize("mode", ["plan", "ask", "edits"])
@pytest.mark.parametrize(
    "line",
    [
        "ls -la",
        "git status",
        "git log -p -3 | head -50",
        "git diff HEAD~1 -- src",
        "git show HEAD@{1}:src/a.py",
        "git branch -a",
        "cd src && wc -l *.py | sort -n",
        "cat .env.example; ls .env",
        "sed -n 1,20p src/a.py",
        "find . -name '*.py' | grep -v /test/",
    ],
)
def test_an_inspection_runs_unasked_where_it_is_confined(verdict, line, mode):
    assert (verdict(line, mode=mode).reason, verdict(line, mode=mode).reach) == ("", "read-only")
    assert verdict(line, mode=mode, sandboxed=False).reason


@pytest.mark.parametrize(
    "line",
    [
        "git branch topic",
        "git branch -D topic",
        "git diff --no-index a b",
        "git show HEAD:.env",
        "'git status'",
        "sed -i s/a/b/ src/a.py",
        "sed -n 1p -i src/a.py",
        "sort -o a b",
        "uniq a b",
        "cat .env",
        "cat .e*",
        "cd src; cat server.key",
        "grep -rn KEY .",
        "cat ../notes",
        "cat ~/notes",
        "cat away/notes",
        "cat $HOME/notes",
        "cd; cat notes",
        "cd .. && cat notes",
    ],
)
def test_more_than_an_inspection_asks(verdict, line):
    assert verdict(line).reason


@pytest.mark.parametrize(
    ("line", "offer"),
    [
        ("pytest -q tests/test_a.py", ["pytest"]),
        ("python -m pytest -q", ["python -m pytest"]),
        (".venv/bin/python -m unittest", [".venv/bin/python -m unittest"]),
        ("python manage.py test app", ["python manage.py test"]),
        ("uv run pytest -q", ["uv run pytest"]),
        ("npx tsc --noEmit", ["npx tsc"]),
        ("npm run build -- --watch", ["npm run build"]),
        ("tox", ["tox"]),
        ("make -j4", ["make -j4"]),
        ("pnpm run bundle", ["pnpm run bundle"]),
        ("yarn run build", ["yarn run build"]),
        ("node x.js --fast", ["node x.js"]),
        ("bin/rails test", ["bin/rails test"]),
        ("unheard-of a.txt -v", ["unheard-of a.txt -v"]),
        ("cargo run -- x", ["cargo run"]),
        ("./check.sh --fast", ["./check.sh"]),
        ("git add . && git commit -m x && git status", ["git add", "git commit"]),
        ("cd src && make test | tail -3", ["make test"]),
        *(
            (line, [])
            for line in [
                "python",
                "python -c 'print(1)'",
                "python3.12 -",
                "python -m timeit x",
                "bash -c 'make'",
                "bash",
                "sh /dev/stdin",
                "echo 'puts 1' | irb",
                "echo 1 | jshell -",
                "echo 1 | python3-dbg",
                "echo 1 | unheard-of",
                "unheard-of -q -r json",
                "unheard-of $A",
                "unheard-of bash",
                "unheard-of /dev/stdin",
                "uv run unheard-of",
                "python -m IPython",
                "bin/rails",
                "./bin/rails",
                "bin/rails r 'puts 1'",
                "./node_modules/.bin/zx",
                "node -e 1",
                "uv run python -c 1",
                "uv run python",
                "uv run --with x pytest",
                "uv run",
                "npx",
                "git",
                "npm --silent",
                "git -C src commit",
                "git config a.b c",
                "env pytest",
                "/usr/bin/env pytest",
                "timeout 5 pytest",
                "xargs rm",
                "sudo make",
                "awk 1 a",
                "docker run x",
                "docker compose exec web sh",
                "python manage.py shell",
                "curl localhost",
                "rm -rf build",
                "find . -exec touch m ';'",
                "pytest > log",
                "pytest && python -c 1",
            ]
        ),
    ],
)
def test_the_offer_is_narrow(verdict, line, offer):
    assert verdict(line).reason
    assert [str(rule) for rule in verdict(line).offer] == offer


@pytest.mark.parametrize(
    ("line", "rule"),
    [
        ("PYTHONPATH=src pytest -q", "PYTHONPATH=src pytest"),
        ("CI=1 PYTHONPATH='src:.' python -m pytest", "PYTHONPATH=src:. python -m pytest"),
        ("cd src && NODE_ENV=test NO_COLOR=1 npm run test", "NODE_ENV=test npm run test"),
        ("RUST_BACKTRACE=1 cargo test", "cargo test"),
    ],
)
def test_a_harmless_prefix_is_offered_a_rule_that_ends_the_asking(verdict, line, rule):
    assert [str(offered) for offered in verdict(line).offer] == [rule]
    assert verdict(line, rule).reason == ""


@pytest.mark.parametrize(
    "line",
    [
        *(
            f"{prefix} pytest"
            for prefix in (
                *("PATH=bin", "LD_PRELOAD=x.so", "BASH_ENV=x", "PYTEST_ADDOPTS=-pevil", "HOME=.", "A=1"),
                *("PYTHONPATH=/tmp", "PYTHONPATH=src:../x", "PYTHONPATH=src:~/x", "PYTHONPATH=$X"),
                *("PYTHONPATH+=src", "CI=$(touch m)", "CI=1 PATH=bin", "CI=1;", "'CI=1'", "LANG=../x"),
            )
        ),
        "PYTHONPATH=src python -c pass",
        "NODE_ENV=x cd src && cat server.key",
        "NODE_ENV=x git show HEAD:.env",
        "NODE_ENV=x git rebase -x ./evil",
    ],
)
def test_any_other_prefix_asks_each_time(verdict, line):
    found = verdict(line, "pytest", "PYTHONPATH=src pytest", "PYTHONPATH=src", "NODE_ENV=x git rebase")
    assert found.reason and not found.offer


def test_a_rule_holds_only_for_the_code_that_its_variable_selects(verdict):
    assert verdict("PYTHONPATH=other pytest", "pytest", "PYTHONPATH=src pytest").reason


WORDS = shlex.split("git commit python -m -c pytest uv run npm x.py env find -exec && | ; $A *.py cd make")


@given(st.lists(st.sampled_from(WORDS), min_size=1, max_size=7), st.sampled_from([None, "network"]))
def test_what_is_offered_ends_the_asking(tmp_path_factory, words, wanted):
    line, policy = " ".join(words), Policy(root=tmp_path_factory.getbasetemp())
    offer = judge(line, wanted, policy, [], sandboxed=True).offer
    again = judge(line, wanted, policy, [Rule.read(str(rule)) for rule in offer], sandboxed=True)
    assert not (offer and again.reason)
    assert not {rule.words for rule in offer} & {("python",), ("env",), ("git",), ("uv", "run"), ("npm",)}


def test_auto_mode_runs_only_what_is_sandboxed(verdict):
    assert verdict("make > log", mode="auto").reason == ""
    assert "No sandbox" in verdict("make", mode="auto", sandboxed=False).reason
    assert verdict("make", mode="auto", wanted="network").reason
    assert verdict("make", "make", mode="auto", wanted="unsandboxed").reason


def test_only_a_network_rule_grants_the_network(verdict):
    assert [str(rule) for rule in verdict("npm ci", "npm ci", wanted="network").offer] == ["network: npm ci"]
    for wanted in (None, "network"):
        granted = verdict("npm ci | tail -3", "network: npm ci", wanted=wanted)
        assert (granted.reason, granted.reach) == ("", "network")
    assert verdict("npm ci && npm test", "network: npm ci", "npm test").reach == "sandboxed"
    assert verdict("npm ci && npm test", "network: npm ci", "npm test", wanted="network").reason
    assert verdict("npm ci", "network: npm ci", wanted="unsandboxed").reason


@pytest.mark.parametrize("text", ["", "*", "network:", "echo 'open"])
def test_a_rule_that_is_no_prefix_is_refused(text):
    with pytest.raises(ConfigurationError, match="The rule"):
        Rule.read(text)
