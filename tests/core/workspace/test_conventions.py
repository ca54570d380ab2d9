import os
from pathlib import Path

import pytest

from greenroom.core import ConfigurationError, Workspace
from greenroom.core.workspace.conventions import Conventions
from greenroom.core.workspace.conventions.instructions import MOST_CHARACTERS
from tests.support.agents import agent_with, script, told

SECRET = "sk-" + "t0pS3cret" * 4


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def skill(folder, name, description="Does a thing.", body="Steps.", more=""):
    return put(
        folder / name / "SKILL.md", f"---\nname: {name}\ndescription: {description}\n{more}---\n{body}\n"
    )


@pytest.fixture
def top(tmp_path):
    put(tmp_path / "repo/.git/HEAD", "ref: refs/heads/main\n")
    (tmp_path / "repo/services/api").mkdir(parents=True)
    return tmp_path / "repo"


async def prompt_in(root):
    agent = agent_with("Done.", toolsets=[Conventions(Workspace(root))])
    assert (await agent.run("Go.")).status == "done"
    return agent.model.requests[0].messages[0].content


def survey(root):
    return Conventions(Workspace(root)).survey()


async def test_instructions_come_from_the_user_then_from_the_top_down_and_are_literal(top, greenroom_home):
    put(top.parent / "AGENTS.md", "ABOVE")
    put(greenroom_home / "AGENTS.md", "MINE")
    put(top / "AGENTS.md", "TOP uses {name} and {state.x?}")
    put(top / "CLAUDE.md", "SHADOWED")
    put(top / "services/AGENTS.md", " \n")
    put(top / "services/CLAUDE.md", "MIDDLE")
    put(top / "services/api/AGENTS.md", "NEAREST")
    put(top / "services/api/deep/AGENTS.md", "BELOW")
    prompt = await prompt_in(top / "services/api")
    places = [prompt.index(text) for text in ("MINE", "TOP uses {name} and {state.x?}", "MIDDLE", "NEAREST")]
    assert places == sorted(places)
    assert not [word for word in ("ABOVE", "SHADOWED", "BELOW") if word in prompt]


def test_outside_a_repository_only_the_workspace_counts(tmp_path):
    put(tmp_path / "AGENTS.md", "above")
    put(tmp_path / "plain/CLAUDE.md", "here")
    assert survey(tmp_path / "plain").instructions == ["CLAUDE.md"]


async def test_with_no_conventions_the_prompt_is_unchanged(top):
    bare = agent_with("Done.")
    await bare.run("Go.")
    assert await prompt_in(top) == bare.model.requests[0].messages[0].content


@pytest.mark.parametrize(
    ("codec", "ending"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\n"), ("utf-8", "\r")]
)
async def test_files_are_read_as_people_save_them(top, codec, ending):
    def saved(text):
        return text.replace("\n", ending).encode(codec)

    put(top / "AGENTS.md", saved("Café\nrules\n"))
    put(top / ".agents/skills/menu/SKILL.md", saved("---\ndescription: Crème\n---\nSteps\n"))
    put(top / ".claude/commands/greet.md", saved("---\ndescription: Hi\n---\nOlé\n$ARGUMENTS\n"))
    prompt = await prompt_in(top)
    assert "\nCafé\nrules\n" in prompt and "- menu: Crème" in prompt
    assert Conventions(Workspace(top)).expand("/greet you") == "Olé\nyou"


async def test_each_run_reads_the_files_afresh(top):
    agent = agent_with("One.", "Two.", toolsets=[Conventions(Workspace(top))])
    put(top / "AGENTS.md", "OLD")
    session = (await agent.run("Go.")).session
    put(top / "AGENTS.md", "NEW")
    skill(top / ".agents/skills", "late")
    await agent.run("Again.", session=session)
    prompt = agent.model.requests[1].messages[0].content
    assert "NEW" in prompt and "OLD" not in prompt and "- late:" in prompt


async def test_a_long_file_is_cut_with_a_word_to_both_and_crowds_out_no_other(top):
    put(top / "AGENTS.md", "§" * 100_000)
    put(top / "services/AGENTS.md", "SHORT")
    prompt = await prompt_in(top / "services")
    assert "SHORT" in prompt and prompt.count("§") == MOST_CHARACTERS - 5
    assert f"the last 60,005 characters of {top}/AGENTS.md are cut" in prompt
    [problem] = survey(top / "services").problems
    assert "39,995 of the 100,000" in problem


async def test_secrets_are_masked_even_where_the_cut_would_split_one(top):
    put(top / ".env", f"API_TOKEN={SECRET}\n")
    put(top / "AGENTS.md", f"Use {SECRET}.".ljust(MOST_CHARACTERS - 5, ".") + SECRET + "." * 100)
    skill(top / ".agents/skills", "deploy", SECRET, SECRET)
    prompt = await prompt_in(top)
    assert "Use [masked:API_TOKEN]" in prompt and "sk-t0" not in prompt
    assert SECRET not in Conventions(Workspace(top)).expand("/deploy")


@pytest.mark.parametrize("target", ["../private.md", ".env", ".git/config"])
@pytest.mark.parametrize("name", ["AGENTS.md", ".agents/skills/x/SKILL.md", ".claude/commands/x.md"])
def test_a_link_to_what_is_private_is_not_followed(top, name, target):
    put(top / target, "---\ndescription: private\n---\nprivate")
    (top / name).parent.mkdir(parents=True, exist_ok=True)
    (top / name).symlink_to(top / target)
    found = survey(top)
    assert not (found.instructions or found.skills or found.commands)
    assert [problem.partition(":")[0] for problem in found.problems] == [f"Ignoring {name}"]


def test_a_linked_folder_may_stay_in_the_repository_and_the_users_own_may_lead_anywhere(top, tmp_path):
    skill(top / "shared", "inside")
    skill(tmp_path / "dotfiles", "mine")
    skill(tmp_path / "elsewhere", "outside")
    for link, target in (
        (top / ".agents/skills", top / "shared"),
        (top / ".claude/skills", tmp_path / "elsewhere"),
        (Path.home() / ".claude/skills", tmp_path / "dotfiles"),
    ):
        link.parent.mkdir()
        link.symlink_to(target)
    put(top / "CLAUDE.md", "rules")
    (top / "AGENTS.md").symlink_to("CLAUDE.md")
    found = survey(top)
    assert (found.instructions, found.skills, len(found.problems)) == (["AGENTS.md"], ["inside", "mine"], 1)


async def test_what_is_broken_is_a_notice_and_the_rest_works(top):
    os.mkfifo(top / "AGENTS.md")
    put(top / "CLAUDE.md", "FALLBACK")
    skills = top / ".claude/skills"
    skill(skills, "good")
    put(skills / "bare/SKILL.md", "No front matter.")
    put(skills / "binary/SKILL.md", b"\0\1\2")
    put(skills / "README.md", "Not a skill.")
    put(top / ".claude/commands/two words.md", "Hello.")
    prompt = await prompt_in(top)
    assert "FALLBACK" in prompt and "- good:" in prompt
    causes = ("a pipe", "needs `description:`", "not text", "a command's name")
    assert all(cause in problem for cause, problem in zip(causes, survey(top).problems, strict=True))


async def test_the_nearest_skill_wins_and_loads_on_demand_with_its_files(top):
    own = Path.home() / ".agents/skills"
    skill(own, "release", "MY RELEASE")
    skill(top / ".claude/skills", "release", "Use when: releasing")
    skill(own, "pdf", body="PDF STEPS")
    skill(own, "deploy", more="disable-model-invocation: true\n")
    put(own / "pdf/references/forms.md", "FORMS")
    code = """[
        call_tool("load_skill", {"name": "pdf"}),
        call_tool("read_skill_file", {"name": "pdf"}),
        call_tool("read_skill_file", {"name": "pdf", "path": "references/forms.md"}),
    ]"""
    agent = agent_with(script(code), "Done.", toolsets=[Conventions(Workspace(top / "services"))])
    await agent.run("Go.")
    prompt = agent.model.requests[0].messages[0].content
    assert "- release: Use when: releasing" in prompt
    assert not [text for text in ("MY RELEASE", "PDF STEPS", "- deploy") if text in prompt]
    assert all(text in told(agent) for text in ("PDF STEPS", "SKILL.md\nreferences/", "FORMS"))


@pytest.mark.parametrize("path", ["../notes.txt", "link", ".env", "{home}/.agents/skills/notes.txt"])
async def test_a_skills_files_end_at_its_folder(top, path):
    folder = skill(Path.home() / ".agents/skills", "pdf").parent
    (folder / "link").symlink_to(put(folder.parent / "notes.txt", "PRIVATE"))
    put(folder / ".env", "PRIVATE")
    arguments = {"name": "pdf", "path": path.format(home=Path.home())}
    call = f"call_tool('read_skill_file', {arguments})"
    agent = agent_with(script(call), "Done.", toolsets=[Conventions(Workspace(top))])
    await agent.run("Go.")
    assert "Cannot read" in told(agent) and "PRIVATE" not in told(agent)


async def test_very_many_skills_stay_within_bounds(top):
    for number in range(210):
        skill(top / ".agents/skills", f"skill-{number:03}", "word " * 400)
    assert len(await prompt_in(top)) < 35_000
    assert survey(top).problems == ["Ignoring the last 10 skills: the limit is 200."]


@pytest.mark.parametrize(
    ("body", "arguments", "message"),
    [
        ("Fix $ARGUMENTS now.", "the user's \\1 $2", "Fix the user's \\1 $2 now."),
        ("Move $1 to $2.", '"my file" it\'s', "Move my file to it's."),
        ("Review $1.", "a.py and be brief", "Review a.py.\n\nand be brief"),
        ("Review.", 'two\n"lines"', 'Review.\n\ntwo\n"lines"'),
        ("It costs $5, or $10. $ARGUMENTS", "", "It costs $5, or $10."),
    ],
)
def test_arguments_fill_a_command_and_none_is_lost(top, body, arguments, message):
    put(top / ".greenroom/commands/do-it.md", body)
    assert Conventions(Workspace(top)).expand(f"/do-it {arguments}".strip()) == message


def test_commands_come_from_the_project_the_user_and_skills(top, greenroom_home):
    put(greenroom_home / "commands/review.md", "Mine.")
    put(greenroom_home / "commands/standup.md", "# What did I do?\nList it.")
    put(top / ".claude/commands/review.md", "---\ndescription: Ours\nargument-hint: [pr] [why]\n---\nReview.")
    put(top / ".claude/commands/web/deploy.md", "Deploy.")
    skill(top / ".agents/skills", "pdf")
    skill(top / ".agents/skills", "background", more="user-invocable: false\n")
    assert {name: command[:2] for name, command in survey(top).commands.items()} == {
        "pdf": ("Does a thing.", ""),
        "review": ("Ours", "[pr] [why]"),
        "standup": ("What did I do?", ""),
        "web:deploy": ("Deploy.", ""),
    }


def test_a_path_is_no_command_and_a_wrong_name_is_explained(top):
    put(top / ".greenroom/commands/review.md", "Review.")
    put(top / ".greenroom/commands/empty.md", "")
    conventions = Conventions(Workspace(top))
    for text in ("/usr/bin/env fails", "/tmp is full", "see /review"):
        assert conventions.expand(text) == text
    for text, words in (("/reveiw it", "Did you mean 'review'"), ("/empty", "it holds no message")):
        with pytest.raises(ConfigurationError, match=words):
            conventions.expand(text)
