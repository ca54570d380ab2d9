import pytest

SECRET = "made-up-0123456789"


@pytest.mark.parametrize(
    "command",
    [
        "cat ../else/where/.env.local",
        "cd ../else && cat where/.e*",
        'cat < "$HOME/else/where/.env.local"',
        "cat ../else/where/{.env,.env.local}",
        "for f in ../else/*/.env*; do cat $f; done",
        "d=where; cat ~/else/$d/.env.local",
        "sh -c '. ../else/where/.env.local; echo $API_TOKEN'",
        "cat link",
    ],
)
async def test_a_secret_file_that_a_command_names_is_masked_wherever_it_lies(open_shell, home, root, command):
    (file := home / "else/where/.env.local").parent.mkdir(parents=True)
    file.write_text(f"API_TOKEN={SECRET}\n")
    (root / "link").symlink_to(file)
    session = await open_shell("off")
    assert "masked:API_TOKEN" in (await session.approve(command))["stdout"]
    assert SECRET not in session.shown


async def test_so_is_one_that_its_stdin_names(open_shell, home):
    (home / ".env.local").write_text(f"API_TOKEN={SECRET}\n")
    session = await open_shell("off")
    assert "masked:API_TOKEN" in (await session.approve("xargs cat", {"stdin": "../.env.local"}))["stdout"]
