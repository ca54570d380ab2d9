"""Worker processes: Greenroom's own modules, run as programs that exchange messages with their parent.

The model gateway, the parsers, search and pictures all use this mechanism. `parent` starts and stops a worker,
`child` is what runs inside it, and a `channel` joins the two. A `fork_server` keeps a worker that loads slowly
ready for later launches.
"""
