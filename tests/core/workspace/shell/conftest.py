from tests.support.shell import confined, home, open_shell, root, sandbox, session  # noqa: F401
