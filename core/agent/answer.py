"""What an answer must pass before it ends the run: the output's schema, then the user's check."""

import msgspec

from greenroom.core.agent.run_context import Proposal, RunContext, Stop
from greenroom.core.agent.user_calls import CHECK, call_as_user, report
from greenroom.core.events import ModelTold
from greenroom.core.text.strings import counted


def from_prose(scene: RunContext, text: str) -> Proposal:
    """A reply with no script. Where a schema wants more than text, JSON will do."""
    check = scene.agent.output_check
    if check and check.problems(text):
        try:
            return Proposal(msgspec.json.decode(text.removeprefix("```json").strip("`")))
        except msgspec.DecodeError:
            pass
    return Proposal(text)


async def objection(scene: RunContext, proposal: Proposal) -> ModelTold | None:
    """What the model must mend, if anything. Raises `Stop` once it has had all its tries."""
    return _against_schema(scene, proposal) or await _from_check(scene)


def _against_schema(scene: RunContext, proposal: Proposal) -> ModelTold | None:
    check, progress = scene.agent.output_check, scene.progress
    if not check or not (problems := "; ".join(check.problems(proposal.value))):
        return None
    progress.output_retries += 1
    if progress.output_retries > scene.agent.output_max_retries:
        raise Stop(
            f"The result still misses its schema after {counted(progress.output_retries, 'attempt')}: {problems}"
        )
    return ModelTold(
        f"Your answer misses the schema: {problems}. Give it again, through final_result.", "output"
    )


async def _from_check(scene: RunContext) -> ModelTold | None:
    progress = scene.progress
    if not progress.until:
        return None
    finished = await call_as_user(scene, CHECK, "bash", {"command": progress.until})
    if finished.error:
        raise Stop(f"The check `{progress.until}` cannot run: {finished.error.message}")
    if finished.result["exit_code"] == 0:
        return None
    progress.rounds += 1
    if progress.rounds >= progress.max_rounds:
        raise Stop(f"The check `{progress.until}` still fails after {counted(progress.rounds, 'round')}.")
    return ModelTold(
        f"You are not done: the user's check `{progress.until}` fails. Mend the cause, not the check.\n"
        f"{report(scene, finished)}",
        "check",
    )
