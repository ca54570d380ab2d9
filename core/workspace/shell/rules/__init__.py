"""Which commands run unasked: the modes, the rules, and the built-in inspection commands."""
