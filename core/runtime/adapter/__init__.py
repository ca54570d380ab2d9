"""The connection to Monty, which agents and executors share: its worker processes, calls, errors and dumps."""
