"""python -m tests.evals.bugs check, or python -m tests.evals.bugs run AGENT --model NAME --api-base URL"""

import os
import shutil
import sys
from pathlib import Path

import click
import msgspec
import platformdirs

from tests.evals.bugs.agents import AGENTS
from tests.evals.bugs.attempt import Contestant, attempt_bug
from tests.evals.bugs.catalogue import DEFAULT_CATALOGUE, Catalogue
from tests.evals.bugs.copies import PreparedProject
from tests.evals.bugs.counting import Counts
from tests.evals.bugs.judging import passing_tests, required_tests

_ROW = "{:<20}{:>7}{:>9}{:>12}{:>22}{:>10}"
_FOLDER = click.Path(file_okay=False, resolve_path=True, path_type=Path)


@click.group()
@click.option(
    "--cache",
    type=_FOLDER,
    default=platformdirs.user_cache_path("greenroom-evals"),
    help="Where projects are prepared.",
)
@click.option("--mirrors", type=_FOLDER, help="Clone from here: a repository for each project, by its name.")
@click.option(
    "--catalogue",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    default=DEFAULT_CATALOGUE,
    help="Other bugs, in the form of bugs.toml.",
)
@click.pass_context
def main(context, cache, mirrors, catalogue):
    """Bugs from the history of public projects, each judged by the tests of its real fix."""
    known = Catalogue.read(catalogue)

    def prepare(names):
        """Each named bug with its prepared project."""
        if unknown := [name for name in names if name not in known.bugs]:
            raise click.UsageError(f"There is no bug {unknown[0]}. There are {', '.join(known.bugs)}.")
        for name in names:
            bug = known.bugs[name]
            yield name, bug, PreparedProject(bug.project, known.projects[bug.project], cache, mirrors)

    context.obj = known, prepare


@main.command()
@click.argument("names", nargs=-1, metavar="[BUG]...")
@click.pass_obj
def check(shared, names):
    """Show for the bugs, or for all, that tests fail before the real fix, and that it breaks none."""
    known, prepare = shared
    unsound = []
    for name, bug, prepared in prepare(names or known.bugs):
        after = required_tests(prepared, bug)
        with prepared.copy_at(f"{bug.fix}^") as root:
            before = passing_tests(prepared, bug, root)
        mended, broken = after - before, before - after
        click.echo(f"{name}: the fix mends {len(mended)}, keeps {len(before & after)}, breaks {len(broken)}")
        for test in sorted(mended):
            click.echo(f"    {test}")
        if broken or not mended or not before:
            unsound.append(name)
    if unsound:
        raise click.ClickException(f"The tests cannot judge {', '.join(unsound)}.")


@main.command()
@click.argument("agent", type=click.Choice(list(AGENTS)))
@click.argument("names", nargs=-1, metavar="[BUG]...")
@click.option("--model", required=True, metavar="NAME", help="openai/NAME or hosted_vllm/NAME.")
@click.option("--api-base", required=True, metavar="URL", help="Its key is read from EVALS_API_KEY.")
@click.option("--program", metavar="PATH", help="The agent's program, if it is not on PATH.")
@click.option("--max-turns", type=click.IntRange(1), default=100, show_default=True)
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), help="A file for the results as JSON."
)
@click.pass_obj
def run(shared, agent, names, program, out, **options):
    """Give an agent the bugs, or all that are held out. mini runs the model's commands with no sandbox."""
    known, prepare = shared
    if not options["model"].startswith(("openai/", "hosted_vllm/")):
        raise click.UsageError("Name the model openai/NAME or hosted_vllm/NAME, whoever serves it.")
    found = shutil.which(program or agent, path=os.pathsep.join([f"{sys.prefix}/bin", *os.get_exec_path()]))
    if not found:
        raise click.UsageError(f"There is no program {program or agent}. Give its path with --program.")
    contestant = Contestant(agent, os.path.abspath(found), **options)
    bugs = list(prepare(names or [name for name, bug in known.bugs.items() if not bug.tuning]))
    for _, bug, prepared in bugs:
        required_tests(prepared, bug)  # A broken installation shows before any reply is paid for.

    results = []
    click.echo(_ROW.format("bug", "solved", "replies", "sent", "without instructions", "written"))
    for name, bug, prepared in bugs:
        result = attempt_bug(name, bug, prepared, contestant)
        if not result.counts.replies:
            raise click.ClickException(f"The model gave no reply for {name}.\n{result.output[-2000:]}")
        results.append(result)
        click.echo(_row(name, "yes" if result.solved else "no", result.counts))
        if out:
            report = {"agent": agent, "model": contestant.model, "total": _total(results), "bugs": results}
            out.write_bytes(msgspec.json.format(msgspec.json.encode(report)))
    click.echo(_row("total", f"{sum(result.solved for result in results)}/{len(results)}", _total(results)))


def _total(results):
    rows = (msgspec.structs.astuple(result.counts) for result in results)
    return Counts(*map(sum, zip(*rows, strict=True)))


def _row(name, solved, counts):
    return _ROW.format(name, solved, *(f"{count:,}" for count in msgspec.structs.astuple(counts)))


if __name__ == "__main__":
    main()
