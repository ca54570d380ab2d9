"""A project's history and test tools, prepared once in a cache, and the work copies made from them."""

import fcntl
import hashlib
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import click

_PLAIN_GIT = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
_AUTHOR = ("-c", "user.name=Developer", "-c", "user.email=developer@example.com")


def run(*command, cwd=None, **variables):
    done = subprocess.run(command, cwd=cwd, env=os.environ | variables, capture_output=True, text=True)
    if done.returncode:
        raise click.ClickException(f"`{' '.join(map(str, command))}` failed:\n{done.stderr[-2000:]}")


@contextmanager
def locked(path):
    """Hold a lock on an entry of the cache, which several runs may share."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{path}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def digest(*parts):
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


class PreparedProject:
    """A project that is ready in the cache. Its code is run from source, and is never built or installed."""

    def __init__(self, name, project, cache, mirrors=None):
        self.name, self.project, self.cache = name, project, cache
        self._history = cache / "history" / name
        self._tools = cache / "tools" / f"{name}-{digest(project.install)}"
        with locked(self._history):
            if not self._history.exists():
                run("git", "clone", "--bare", mirrors / name if mirrors else project.address, self._history)
            self._install()

    def _install(self):
        finished = self._tools / "finished"
        if finished.exists():
            return
        shutil.rmtree(self._tools, ignore_errors=True)
        self._tools.mkdir(parents=True)
        run("sh", "-ec", self.project.install, cwd=self._tools, VIRTUAL_ENV=str(self._tools / ".venv"))
        finished.touch()

    @contextmanager
    def copy_at(self, commit):
        """A temporary repository with the files of `commit` as its only commit, and the test tools."""
        with tempfile.TemporaryDirectory(prefix="bug-") as folder:
            root = Path(folder).resolve() / self.name
            root.mkdir()
            checkout = ("git", "--git-dir", self._history, "--work-tree", root, "read-tree", "-u", "--reset")
            run(*checkout, commit, GIT_INDEX_FILE=f"{folder}/index", **_PLAIN_GIT)
            run("git", "init", "--initial-branch=main", cwd=root, **_PLAIN_GIT)
            run("git", "add", "--all", "--force", cwd=root, **_PLAIN_GIT)
            run("git", *_AUTHOR, "commit", "--message=Import the project", cwd=root, **_PLAIN_GIT)
            if (self._tools / "node_modules").exists():
                shutil.copytree(self._tools / "node_modules", root / "node_modules", symlinks=True)
            self._write_launchers(root)
            yield root

    def _write_launchers(self, root):
        """Make Python and pytest import the copy. An agent's own PYTHONPATH would change what the agent imports."""
        launchers = root.with_name("bin")
        launchers.mkdir()
        source = shlex.quote(str(root / self.project.python_path))
        for program in self._tools.glob(".venv/bin/py*"):
            launcher = launchers / program.name
            command = (
                f'PYTHONPATH="${{PYTHONPATH:+$PYTHONPATH:}}"{source} exec {shlex.quote(str(program))} "$@"'
            )
            launcher.write_text(f"#!/bin/sh\n{command}\n")
            launcher.chmod(0o755)


def command_path(root):
    """PATH for commands in a copy. Our own environment is left off, since it holds fixed packages."""
    inherited = [folder for folder in os.get_exec_path() if Path(folder) != Path(sys.prefix, "bin")]
    return os.pathsep.join([str(root.with_name("bin")), str(root / "node_modules/.bin"), *inherited])
