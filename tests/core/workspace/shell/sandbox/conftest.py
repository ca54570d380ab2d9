from tests.support.shell import confined, home, open_shell, outside, root, sandbox, session  # noqa: F401
