from tests.support.shell import home, open_shell, root, sandbox  # noqa: F401
