"""The gateway: the worker process that runs litellm, which takes seconds to import and much memory.

`client` is Greenroom's side. `server`, and what it imports, runs in the gateway.
"""
