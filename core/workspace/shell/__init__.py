"""Running commands: the `bash` tool, its output, and background jobs."""

from greenroom.core.workspace.shell.backend import Enforcement
from greenroom.core.workspace.shell.jobs import Job, Jobs
from greenroom.core.workspace.shell.shell import Shell

__all__ = ["Enforcement", "Job", "Jobs", "Shell"]
