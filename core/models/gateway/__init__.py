"""The gateway: the worker process that runs litellm, which takes seconds to import and much memory.

`client` is Greenroom's side. `server`, `serving`, `calling` and `diagnosis` run in the gateway.
"""
