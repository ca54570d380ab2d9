"""Makes scripts on Monty agree with CPython: a rewrite of their source, and modules that run beside them."""
