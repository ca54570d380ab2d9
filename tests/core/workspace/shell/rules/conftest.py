from tests.support.shell import bench, confined, home, open_bench, root, sandbox  # noqa: F401
