"""How an agent is configured: its options, hooks, guardrails, instructions and tools."""
