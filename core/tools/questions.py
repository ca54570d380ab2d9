"""The tool `ask_user`, with which a script puts a question to the user and waits for the answer."""

from typing import Any

from greenroom.core.question import ASK_USER
from greenroom.core.session.vault import Vault
from greenroom.core.tools.function import tool
from greenroom.core.tools.toolset import Toolbox


class QuestionToolset:
    """Gives an agent `ask_user`. A call suspends the run, and `Question.of(outcome.pending)` then holds it.

    No other toolset has this tool, so that only a program which can answer is ever asked.
    """

    async def open(self, vault: Vault) -> Toolbox:
        # With no effects it is no barrier, so staged edits stay staged while the question waits.
        asking = tool(
            _ask, name=ASK_USER, returns='{"answer"}', effects="none", idempotent=True, long_running=True
        )
        return Toolbox(tools=[asking])


async def _ask(question: str, options: list[str] | None = None) -> dict[str, Any]:
    """Only for what you cannot find out. They pick an option, or type."""
    options = options or []
    if not all(text.strip() for text in (question, *options)):
        raise ValueError("The question and each of its options must have some text.")
    return {"question": question, "options": options}
