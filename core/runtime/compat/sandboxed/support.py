"""The loader of Greenroom's modules inside Monty. Like all in this folder, it runs there and is never imported.

A rewritten script reaches it as `__support__`.
"""

modules = {}
versions = {}
_this = []


class module:
    """It has the name of Python's own type, so it is described and reported as a module."""


def start(names, version, host_regex):
    """Make this module from its `names`. Code in `exec` cannot call the host, so it is given a function that does."""
    versions["support"] = version
    support = _module_of(names)
    support.host_regex = host_regex
    _this.append(support)
    return support


def load(name, code, version):
    names = {"__support__": _this[0]}
    exec(code, names)
    modules[name] = _module_of(names)
    versions[name] = version
    if name.startswith("_"):
        setattr(_this[0], name, modules[name])
    for full_name in list(modules):
        package, _, last = full_name.rpartition(".")
        if package:
            setattr(modules.setdefault(package, module()), last, modules[full_name])


def _module_of(names):
    made = module()
    for name, value in names.items():
        if not name.startswith("_"):
            setattr(made, name, value)
    return made


def import_from(module_name, name):
    if not hasattr(modules[module_name], name):
        raise ImportError(f"cannot import name {name!r} from {module_name!r}")
    return getattr(modules[module_name], name)
