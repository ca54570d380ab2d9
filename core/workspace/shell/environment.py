"""The environment variables that commands get, and hiding Greenroom's own from them."""

import contextlib
import ctypes
import os
import re
import sys
from pathlib import Path

from greenroom.core.secrets.variables import secrets_in
from greenroom.core.workspace.policy import Policy

_PASSED = re.compile(
    r"""PATH | HOME | LANG | LC_[A-Z]+ | TZ | TMPDIR | TERM | USER | LOGNAME | SHELL
    | XDG_(CACHE|CONFIG|DATA|STATE)_HOME
    | VIRTUAL_ENV | CONDA_(PREFIX|DEFAULT_ENV|EXE) | MAMBA_ROOT_PREFIX | PYENV_(ROOT|VERSION)
    | (PIP|UV|POETRY)_CACHE_DIR | UV_(PYTHON_INSTALL_DIR|PROJECT_ENVIRONMENT)
    | (JAVA|CARGO|RUSTUP|GRADLE_USER|MAVEN|M2|GEM|PNPM|VOLTA|COREPACK|ANDROID)_HOME
    | RUSTUP_TOOLCHAIN | CARGO_TARGET_DIR | GO(PATH|ROOT|BIN|CACHE|MODCACHE|PROXY|PRIVATE|TOOLCHAIN)
    | NVM_(DIR|BIN) | NODE_PATH | BUN_INSTALL | DENO_DIR | GEM_PATH | RBENV_(ROOT|VERSION) | DOTNET_ROOT
    | (ASDF|MISE)_DATA_DIR | ASDF_DIR | SDKMAN_DIR | SDKROOT | DEVELOPER_DIR | (PKG_CONFIG|LD_LIBRARY)_PATH
    | (PIP|UV)_(EXTRA_)?INDEX_URL | UV_DEFAULT_INDEX | (?i:npm_config_(registry|cache|prefix|cafile))
    | (?i:(http|https|all|no)_proxy)
    | (NIX_)?SSL_CERT_(FILE|DIR) | (REQUESTS|CURL)_CA_BUNDLE | NODE_EXTRA_CA_CERTS | PIP_CERT
    | (GIT_SSL|CARGO_HTTP)_CAINFO""",
    re.VERBOSE,
)
_NON_INTERACTIVE = {
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "EDITOR": "false",
    "VISUAL": "false",
    # Git goes on with the message that it proposes, and refuses an empty one.
    "GIT_EDITOR": "true",
    "GIT_TERMINAL_PROMPT": "0",
    "PYTHONUNBUFFERED": "1",
}


def command_environment(policy: Policy) -> dict[str, str]:
    """The variables that the policy passes on, with pagers and editors switched off."""
    environment = {
        name: os.environ[name]
        for name in list(os.environ)
        if policy.inherit_env or name in policy.env_allowlist or _PASSED.fullmatch(name)
    }
    environment.setdefault("PATH", os.defpath)
    own = Path(sys.prefix)
    if sys.prefix != sys.base_prefix and not _serves_project(own, policy.root):
        _deactivate(own, environment)
    return environment | _NON_INTERACTIVE


def _serves_project(own: Path, root: Path) -> bool:
    """Whether Greenroom is installed in the project's virtual environment, and not in one of its own."""
    home = own.resolve().parent
    if home.is_relative_to(root) or (root.is_relative_to(home) and (home / ".git").exists()):
        return True
    # Poetry, Pipenv and virtualenvwrapper keep environments elsewhere, and name them after the project.
    return re.fullmatch(rf"{re.escape(root.name)}(-[\w-]{{8}}(-py[\d.]+)?)?", own.name, re.I) is not None


def _deactivate(own: Path, environment: dict[str, str]) -> None:
    """Take Greenroom's own virtual environment out of the variables."""

    def is_own(folder: str) -> bool:
        return folder.endswith(own.name) and os.path.realpath(folder) == os.path.realpath(own)

    path = [entry for entry in environment["PATH"].split(":") if not is_own(_parent(entry))]
    environment["PATH"] = ":".join(path) or os.defpath
    if is_own(environment.get("VIRTUAL_ENV", "").rstrip("/")):
        # `uv run` has overwritten the variable, but the environment that was active is still on PATH.
        del environment["VIRTUAL_ENV"]
        for folder in map(_parent, reversed(path)):
            if os.path.isabs(folder) and os.path.exists(f"{folder}/pyvenv.cfg"):
                environment["VIRTUAL_ENV"] = folder


def _parent(entry: str) -> str:
    return os.path.dirname(entry.rstrip("/"))


def hide_secrets_from_proc() -> None:
    """Blank the secrets in `/proc/self/environ`, which an unsandboxed command could read.

    That file shows the memory in which the process got its environment. Its present one is unchanged.
    """
    with contextlib.suppress(OSError):
        # This field of the status is env_start.
        address = int(Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[47])
        if not address:
            return
        for entry in Path("/proc/self/environ").read_bytes().split(b"\0"):
            name, _, value = os.fsdecode(entry).partition("=")
            if any(secrets_in(name, value)):
                if name in os.environ:
                    os.putenv(name, os.environ[name])
                ctypes.memset(address, 0, len(entry))
            address += len(entry) + 1
