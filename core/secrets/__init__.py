"""Finding secrets, and masking them.

`registry.Secrets` is the way in. It learns values from the environment and from the files that `discovery`
finds, and `masks` replaces them, along with whatever has one of the `shapes`.
"""
