"""How glob and grep search.

`pattern` reads a regular expression, `matcher` finds its lines, `corpus` reads and caches the files, `grep` joins
those in one process, and `pool` spreads a large search over `worker` processes.
"""
