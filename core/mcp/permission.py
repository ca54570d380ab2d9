"""Which calls to an MCP server need the user's approval."""

from greenroom.core.approval import Ask, Decision
from greenroom.core.session.vault import Vault
from greenroom.core.workspace.policy import Policy
from greenroom.core.workspace.shell.rules.store import Rule, RuleStore


class McpPermission:
    """Checks calls of MCP tools against the mode and the rules.

    The rule `mcp:docs.search` allows one tool, and `mcp:docs` all of a server's.

    A server's own claim that a tool only reads is not trusted, and no mode lifts the question: its tools run
    outside the sandbox.
    """

    def __init__(self, policy: Policy, allow: tuple[str, ...], vault: Vault) -> None:
        self._policy = policy
        self._given = [Rule.read(text) for text in allow]
        self._rules = RuleStore(policy, vault)

    async def review(self, server: str, tool: str) -> Ask:
        if self._policy.mode == "plan":
            raise PermissionError(
                f"Plan mode calls no MCP tools, such as {server}.{tool}. Put this in your plan."
            )
        rules = {"".join(rule.words) for rule in (*self._given, *await self._rules.read())}
        if rules & {f"mcp:{server}", f"mcp:{server}.*", f"mcp:{server}.{tool}"}:
            return Ask()
        return Ask(
            reason=f"No rule allows this tool of the MCP server {server!r}.",
            rules=tuple(map(str, _offer(server, tool))),
        )

    async def admit(self, server: str, tool: str, decision: Decision | None) -> None:
        """Check again just before the call, and keep an "always". The mode may have changed since the review."""
        ask = await self.review(server, tool)
        if decision is None or not decision.approved:
            if ask.reason:
                raise PermissionError(f"The call has not run, as it needs approval: {ask.reason}")
        elif decision.always:
            await self._rules.add(_offer(server, tool), decision.always)


def _offer(server: str, tool: str) -> list[Rule]:
    if tool == "*":  # Its rule would allow the whole server.
        return []
    return [Rule((f"mcp:{server}.{tool}",))]
