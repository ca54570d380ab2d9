"""Finding secrets, and masking them.

`registry.Secrets` is the way in. It learns values from the environment and from secret
`files`. `masks` replaces those values, and also whatever `shapes`, `diffs` and `private_keys` recognise in the
text itself.
"""
