"""python -m tests.evals --model NAME"""

import asyncio
from pathlib import Path

import click
import msgspec

from greenroom.core import GreenroomError
from greenroom.core.events import Usage
from greenroom.core.models.resolve import resolve_model
from greenroom.tui.cli.group import say
from tests.evals.attempt import attempt
from tests.evals.tasks import TASKS

_ROW = "{:<20}{:>7}{:>7}{:>17}{:>15}{:>11}{:>9}{:>9}  {}"


def row(name, results, note=""):
    usage = sum((result.usage for result in results), Usage())
    solved = sum(result.solved for result in results)
    return _ROW.format(
        name,
        f"{solved}/{len(results)}" if name == "total" else "yes" if solved else "no",
        sum(result.turns for result in results),
        sum(result.protocol_errors for result in results),
        sum(result.script_errors for result in results),
        f"{usage.input_tokens:,}",
        f"{usage.output_tokens:,}",
        "unknown" if usage.cost is None else f"${usage.cost:.4f}",
        note,
    ).rstrip()


async def run_all(names, model, out, options):
    results = []
    say(
        _ROW.format(
            "task", "solved", "turns", "protocol errors", "script errors", "tokens in", "out", "cost", "end"
        )
    )
    for name in names:
        result, log = await attempt(TASKS[name], model, **options)
        if not result.turns and not results:
            raise click.ClickException(f"The model gave no reply, so nothing was measured. {result.stop}")
        results.append(result)
        say(row(name, [result], result.stop or "answered"))
        if out:
            out.mkdir(parents=True, exist_ok=True)
            (out / f"{name}.json").write_bytes(msgspec.json.encode({"result": result, "events": log}))
    say(row("total", results))
    if faults := [result.task for result in results if not result.clean]:
        raise click.ClickException(f"The engine itself failed in {', '.join(faults)}.")


@click.command()
@click.argument("tasks", nargs=-1, type=click.Choice(list(TASKS)), metavar="[TASK]...")
@click.option("--model", required=True, metavar="NAME", help="As for greenroom.")
@click.option("--api-base", metavar="URL", help="The address of the model's server.")
@click.option("--max-turns", "max_iterations", type=click.IntRange(1), default=20, show_default=True)
@click.option(
    "--max-cost",
    type=click.FloatRange(0),
    default=0.5,
    help="USD a task, or 0 for no limit.",
    show_default=True,
)
@click.option("--max-output-tokens", type=click.IntRange(1), help="The longest reply.")
@click.option("--temperature", type=click.FloatRange(0))
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), help="A folder for results and events."
)
def main(tasks, model, api_base, out, **options):
    """Run the tasks, or all of them, on a model. It exits with 1 if the engine fails, not if the model does."""
    options["max_cost"] = options["max_cost"] or None
    try:
        asyncio.run(run_all(tasks or TASKS, resolve_model(model, api_base=api_base), out, options))
    except GreenroomError as error:
        raise click.ClickException(str(error)) from None


if __name__ == "__main__":
    main()
