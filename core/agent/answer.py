"""The checks that a proposed answer must pass before it ends the run: the output schema, then `until`."""

import msgspec

from greenroom.core.agent.run_context import ProposedAnswer, RunAborted, RunContext
from greenroom.core.agent.user_calls import CHECK_CALL, call_as_user, describe_outcome
from greenroom.core.events import ModelTold
from greenroom.core.text.strings import counted


def answer_from_prose(run: RunContext, text: str) -> ProposedAnswer:
    """The answer in a reply that has no script. Where the schema wants more than text, it is read as JSON."""
    check = run.agent.output_check
    if check and check.problems(text):
        try:
            return ProposedAnswer(msgspec.json.decode(text.removeprefix("```json").strip("`")))
        except msgspec.DecodeError:
            pass
    return ProposedAnswer(text)


def script_for_answer(answer: ProposedAnswer) -> str:
    """A script that only gives this answer. Its end puts the edits that are still staged before the user."""
    result = {"type": "final_result", "value": answer.value}
    return f"# Greenroom's own script: the model has answered, and its edits still need approval.\n{result!r}"


async def check_proposal(run: RunContext, proposal: ProposedAnswer) -> ModelTold | None:
    """What the model must mend, if anything. Raises `RunAborted` once it has had all its tries."""
    correction = _check_schema(run, proposal)
    if correction:
        return correction
    return await _run_until_command(run)


def _check_schema(run: RunContext, proposal: ProposedAnswer) -> ModelTold | None:
    check = run.agent.output_check
    if check is None:
        return None
    problems = "; ".join(check.problems(proposal.value))
    if not problems:
        return None
    progress = run.progress
    progress.output_retries += 1
    if progress.output_retries > run.agent.output_max_retries:
        raise RunAborted(
            f"The result still misses its schema after {counted(progress.output_retries, 'attempt')}: {problems}"
        )
    return ModelTold(
        f"Your answer misses the schema: {problems}. Give it again, through final_result.", "output"
    )


async def _run_until_command(run: RunContext) -> ModelTold | None:
    progress = run.progress
    if not progress.until:
        return None
    finished = await call_as_user(run, CHECK_CALL, "bash", {"command": progress.until})
    if finished.error:
        raise RunAborted(f"The check `{progress.until}` cannot run: {finished.error.message}")
    if finished.result["exit_code"] == 0:
        return None
    progress.rounds += 1
    if progress.rounds >= progress.max_rounds:
        raise RunAborted(
            f"The check `{progress.until}` still fails after {counted(progress.rounds, 'round')}."
        )
    command = run.tools.mask(progress.until)
    return ModelTold(
        f"You are not done: the user's check `{command}` fails. Mend the cause, not the check.\n"
        f"{describe_outcome(run.session, finished, run.agent.max_observation_chars)}",
        "check",
    )
