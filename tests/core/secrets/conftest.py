from tests.support.shell import home, open_bench, root, sandbox  # noqa: F401
