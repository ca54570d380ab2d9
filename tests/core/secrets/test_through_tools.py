"""What the model, the log and an export get to see. The secrets are dummies."""

import json

import pytest

from greenroom.core import DevToolset, Session, ToolContext, Workspace, events
from greenroom.core.secrets.files.file_names import is_secret_file
from greenroom.tui.recording.masking import Masker
from tests.support.agents import agent_with, bash, logged, script, told
from tests.support.files import APPROVED, ProjectTools, put
from tests.support.shell import git, make_repository, until

TOKEN, OTHER = "ghp_" + "q7Zr2Lx9Vb4N" * 3, "ghp_" + "c8Km3Wd6Ty1H" * 3


@pytest.fixture
def project(root):
    with ProjectTools(root) as project:
        yield project


@pytest.fixture
async def everything_seen(root):
    """Runs a script, and gives all that reached the model, the log or an export."""

    async def run(code, mode="auto"):
        async with Workspace(root, mode=mode, sandbox="auto" if mode == "ask" else "off") as workspace:
            agent = agent_with(script(code), "Done.", toolsets=[DevToolset(workspace)])
            session = (await agent.run("go", approve=lambda request: True)).session
        assert not any(call.error for call in logged(session, events.CallFinished))
        progress = "".join(chunk.text for chunk in logged(session, events.CallProgress))
        exported = Masker(root).entries(list(session.entries()))
        return repr([agent.model.requests[-1].messages[1:], logged(session), progress, exported])

    return run


async def test_a_token_in_a_remote_is_masked(root, everything_seen):
    make_repository(root)
    git(root, "remote", "add", "origin", f"https://{TOKEN}@git.example.com/a.git")
    git(root, "remote", "add", "fork", "https://me:swordfish@git.example.com/a.git")
    seen = await everything_seen(bash("git remote -v"), mode="ask")
    assert "https://[masked:GITHUB_TOKEN]@git.example.com/a.git" in seen
    assert TOKEN[4:16] not in seen and "swordfish" not in seen


@pytest.mark.parametrize("value", ["hunter2x", "zq7", "inventory"])
async def test_a_short_password_is_masked_however_its_line_is_shown(root, everything_seen, value):
    put(root, {".env": f"PORT=8080\nDB_PASSWORD={value}\n"})
    commands = [
        "cat .env; grep -rn DB_ .; diff /dev/null .env; cp .env copy.txt",
        "set -a; . ./.env; env | grep DB_; export -p | grep DB_",
        "head -c 16 .env; sleep 0.05; head -c 24 .env | tail -c 8; sleep 0.05; tail -c +25 .env",
        """sed -E 's/(.*)=(.*)/"\\1": "\\2"/' .env""",
    ]
    code = "".join(map(bash, commands)) + (
        'call_tool("read_file", {"path": ".env"})\n'
        'call_tool("grep", {"pattern": "DB_"})\n'
        'job = call_tool("bash", {"command": "cat .env", "background": True})\n'
        'call_tool("job", {"job_id": job["job_id"], "wait_secs": 30})\n'
    )
    seen = await everything_seen(code)
    assert "PORT=8080\\nDB_PASSWORD=[masked:DB_PASSWORD]" in seen
    assert value not in seen


async def test_a_value_that_is_only_in_the_history_is_masked(root, everything_seen):
    put(root, {".env": "DB_PASSWORD=swordfish\nAPI_KEY=hunter2x\n", "secrets.json": '{"token": "zq7zq"}\n'})
    make_repository(root)
    git(root, "rm", "-q", ".env", "secrets.json")
    git(root, "commit", "-qm", "Remove")
    seen = await everything_seen(bash("git log -p; git show; git show HEAD~:.env; git grep _ HEAD~"))
    assert "-DB_PASSWORD=[masked:DB_PASSWORD]" in seen
    assert not [value for value in ("swordfish", "hunter2x", "zq7zq") if value in seen]


async def test_an_old_version_that_git_prints_with_no_header_is_masked(root, everything_seen):
    put(root, {"config/secrets.json": '{"user": "bob", "token": "zq7zq"}\n'})
    make_repository(root)
    git(root, "rm", "-q", "config/secrets.json")
    git(root, "commit", "-qm", "Remove")
    seen = await everything_seen(bash("git show HEAD~:config/secrets.json"))
    assert '"bob", "token": "[masked:token]"' in seen and "zq7zq" not in seen


@pytest.mark.parametrize("command", ["git log -p --graph", "git show -- .env; tail -n 1 app.py"])
async def test_code_after_the_diff_of_a_secret_file_is_left_alone(root, everything_seen, command):
    put(root, {".env": "DB_PW=zq7\n", "app.py": "def f(request):\n    token = request.token\n"})
    make_repository(root)
    (root / ".env").unlink()
    seen = await everything_seen(bash(command))
    assert "DB_PW=[masked:DB_PW]" in seen and "token = request.token" in seen and "[masked:token]" not in seen


async def test_a_value_in_several_quotes_is_masked_as_spelled_and_as_meant(root, everything_seen):
    put(root, {".env": 'API_KEY="zq81"Lx0w"93Kd7"\n'})
    seen = await everything_seen(bash('cat .env; . ./.env; echo "<$API_KEY>"'))
    assert "<[masked:API_KEY]>" in seen
    assert not [piece for piece in ("zq81", "Lx0w", "93Kd7") if piece in seen]


SECRET_FILES = {
    "terraform.tfvars": 'region = "west"\ndb_password = "{}"\n',
    "infra/terraform.tfstate": '{{"region": "west", "attributes": {{"master_password": "{}"}}}}',
    "config/secrets.yml": "region: west\nproduction:\n  secret_key_base: {}\n",
    ".streamlit/secrets.toml": "region = 'west'\n[db]\npassword = '{}'\n",
    "credentials.json": '{{"region":"west","clientSecret":"{}"}}',
    "service-account.json": '{{"region": "west", "private_key": "{}"}}',
    ".npmrc": "region=west\n//registry.example.com/:_authToken={}\n",
    "kubeconfig": "region: west\nusers:\n- user:\n    token: {}\n",
    ".dev.vars": "REGION=west\nAPI_TOKEN={}\n",
    ".netrc": "machine west login me password {}\n",
}


@pytest.mark.parametrize("path", SECRET_FILES)
@pytest.mark.parametrize("value", ["zq7", "made-up-0123456789"])
async def test_a_secret_file_asks_and_is_masked_and_not_searched(project, path, value):
    project.put({path: SECRET_FILES[path].format(value)})
    read = project.tools["read_file"]
    assert await read.review({"path": path}, ToolContext())
    content = (await read.handler({"path": path}, APPROVED))["content"]
    assert "west" in content and "[masked:" in content and value not in content
    assert await project.hits("west") == []


def test_ordinary_files_are_no_secret_files():
    paths = """secrets.py credentials.ts secrets.md main.tf terraform.tfvars.example secrets.example.yaml
    chart/templates/secrets.yaml locales/en/credentials.json .github/workflows/scan-secrets.yml
    serviceaccount.yaml kubeconfig.go .dev.vars.example package.json""".split()
    assert list(filter(is_secret_file, paths)) == []


@pytest.mark.parametrize(
    ("line", "word"),
    [
        ("SORT_KEY", "created_at_time"),
        ("GROUPING_KEY", "customerAccountId"),
        ("TOKEN_STORE", "database_backed"),
        ("CACHE_KEY", "9f86d081884c7d659a2feaa0c55ad015"),
        ("POSTGRES_PASSWORD", "inventory_app"),
        ("POSTGRES_PASSWORD", "web3-storefront"),
        ("POSTGRES_PASSWORD", "postgres"),
        ("API_KEY", "put-your-api-key-here"),
    ],
)
async def test_a_word_of_the_project_reads_searches_and_edits_as_it_is(project, line, word):
    code = f"rows = find({word!r})\n"
    project.put({".env": f"{line}={word}\n", "inventory_app/a.py": code})
    project.put({"package.json": json.dumps({"name": "@shop/web3-storefront"})})
    assert await project.text("inventory_app/a.py") == code
    assert ("inventory_app/a.py", 1) in await project.hits(word)
    assert (await project.edit_file("inventory_app/a.py", word, "other"))["replacements"] == 1


async def test_a_placeholder_from_the_example_is_no_secret_but_a_real_key_in_it_is(project):
    example = "JWT_SECRET=long-and-hard-to-guess\nDB_PASSWORD=devpass99\n"
    real = "SESSION_SECRET=q7Zr2Lx9Vb4Nc8Km3Wd6\n"
    project.put({".env": example + real, ".env.example": example, ".env.sample": real})
    assert await project.text(".env.example") == example
    await project.write_file(".env.example", example + "PORT=1\n")
    assert await project.text(".env.sample") == "SESSION_SECRET=[masked:SESSION_SECRET]\n"


@pytest.mark.parametrize(
    ("before", "value", "after"),
    [("key ", TOKEN, ""), ("db://app:", "hunter2x", "@db"), ("DB_PW: ", "zq7", "")],
)
async def test_grep_and_edit_file_tell_no_right_guess_from_a_wrong_one(project, before, value, after):
    project.put({".env": "DB_PW=zq7\n", "a.txt": f"{before}{value}{after}\n"})
    await project.read_file("a.txt")
    for guess in (value[:2], "##"):
        assert await project.hits(before + guess) == []
        assert await project.hits(f"masked|{guess}") == [("a.txt", 1)]
        with pytest.raises(ValueError, match="not found"):
            await project.edit_file("a.txt", before + guess, "x")


async def test_an_edit_beside_a_secret_does_not_uncover_it(project):
    project.put({"a.txt": "db://app:hunter2x@db\n"})
    await project.edit("a.txt", "db://app:", "password ")
    assert await project.text("a.txt") == "password [masked:URL_PASSWORD]@db\n"


@pytest.mark.parametrize(
    ("text", "beside"), [("db://app:swordfish@db\n", "db://app:"), ("DB_PASSWORD=zq7\n", "DB_PASSWORD=")]
)
async def test_an_edit_that_would_uncover_a_short_or_wordlike_secret_is_refused(project, text, beside):
    project.put({".env": "DB_PASSWORD=zq7\n", "a.txt": text + "end\n"})
    with pytest.raises(ValueError, match="would uncover a secret"):
        await project.edit("a.txt", beside, "it is ")
    await project.edit("a.txt", "end", "the end")
    assert "[masked:" in await project.text("a.txt")


@pytest.mark.parametrize("line", ['RESET_PASSWORD="reset_password"', "DB_PASSWORD=integration_tests"])
async def test_an_edit_masks_no_word_in_other_files(project, line):
    word = line.partition("=")[2].strip('"')
    project.put({"consts.py": f"{line}\nx = 1\n", "views.py": f"def {word}(): ...\n"})
    await project.edit("consts.py", "x = 1", "x = 2")
    assert await project.hits(f"def {word}") == [("views.py", 1)]
    assert (await project.edit("views.py", f"def {word}", "def other"))["replacements"] == 1


FIXTURE = f'import os\nONE = [\n  "{TOKEN}",\n]\nTWO = [\n  "{OTHER}",\n]\nurl = "db://app:hunter2x@db"\n'


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text,
        lambda text: text.replace("import os", "import sys\n"),
        lambda text: "".join(text.splitlines(keepends=True)[line] for line in (7, 4, 5, 6, 1, 2, 3)),
    ],
)
async def test_a_text_that_was_read_with_masks_gets_its_secrets_back(project, change):
    project.put({"a.py": FIXTURE})
    shown = await project.text("a.py")
    assert shown.count("[masked:") == 3
    await project.write_file("a.py", change(shown))
    await project.apply()
    assert project.data("a.py").decode() == change(FIXTURE)


@pytest.mark.parametrize(
    "change", [str.upper, lambda text: text.replace("TWO", "2"), lambda text: text.replace("db://app:", "")]
)
async def test_a_mask_whose_secret_is_in_doubt_is_never_written(project, change):
    project.put({"a.py": FIXTURE})
    changed = change(await project.text("a.py"))
    with pytest.raises(ValueError, match="edit_file"):
        await project.write_file("a.py", changed)
    assert project.changeset.paths() == []


async def test_an_outline_shows_no_token(project):
    project.put({"a.py": f'def connect(token="{TOKEN}"): ...\n'})
    for path in (".", "a.py"):
        outline = repr(await project.outline(path))
        assert "connect" in outline and TOKEN[4:16] not in outline


async def test_a_tool_of_one_s_own_is_not_handed_a_mask_to_store():
    stored = [FIXTURE]

    def load():
        """Load the text."""
        return stored[-1]

    def save(text: str):
        """Save the text."""
        stored.append(text)

    code = "call_tool('save', {'text': call_tool('load')})"
    agent = agent_with(script(code), "Done.", tools=[load, save])
    await agent.run("go")
    assert stored == [FIXTURE] and "is the mask of a secret" in told(agent)


async def test_an_agent_with_no_workspace_masks_results_errors_and_progress():
    def remote(context: ToolContext):
        """Name the remote."""
        for letter in f"using {TOKEN}":
            context.emit_progress(letter)
        return {"url": "https://me:swordfish@example.com"}

    def fail():
        """Fail."""
        raise RuntimeError(f"{OTHER} was refused")

    agent = agent_with(script("call_tool('remote')\ncall_tool('fail')"), "Done.", tools=[remote, fail])
    await agent.run("go", session=(session := Session()))
    first, second = logged(session, events.CallFinished)
    assert first.result == {"url": "https://me:[masked:URL_PASSWORD]@example.com"}
    assert "[masked:GITHUB_TOKEN] was refused" in second.error.message
    progress = "".join(chunk.text for chunk in logged(session, events.CallProgress))
    assert progress == "using [masked:GITHUB_TOKEN]"


PRIVATE = [
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".config/github-copilot/apps.json",
    ".zsh_history",
    ".config/zsh/.zsh_history",
    ".aider.conf.yml",
    ".continue/config.json",
]


async def test_logins_and_histories_are_out_of_reach_but_skills_are_not(home, root, sandbox, open_shell):
    put(home, dict.fromkeys(PRIVATE, "private") | {".claude/skills/a/SKILL.md": "skill"})
    session = await open_shell(sandbox)
    result = await session.run(f"cd; cat {' '.join(PRIVATE)} .claude/skills/a/SKILL.md")
    assert result["stdout"] == "skill"
    with ProjectTools(root, add_dirs=(home,)) as project:
        for path in PRIVATE:
            with pytest.raises(PermissionError, match="no tool enters"):
                await project.read_file(str(home / path))
        assert await project.hits("private", path=str(home)) == []


@pytest.mark.parametrize("namespaces", [True, False])
async def test_a_job_outlives_a_shell_that_saves_its_history(home, root, open_shell, namespaces):
    put(home, {".zsh_history": "old"})
    session = await open_shell("bubblewrap")
    session.shell.resources.backend.has_namespaces &= namespaces
    job = await session.run("touch began; until [ -e go ]; do sleep 0.01; done; sleep 0.1", background=True)
    await until((root / "began").exists)
    put(home, {"new": "new", ".bash_history": "new"})
    (home / "new").replace(home / ".zsh_history")
    (root / "go").touch()
    assert (await session.job(job_id=job["job_id"], wait_secs=30))["exit_code"] == 0
