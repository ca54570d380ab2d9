from tests.support.shell import bench, confined, home, open_bench, outside, root, sandbox  # noqa: F401
