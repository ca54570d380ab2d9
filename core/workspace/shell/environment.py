"""The environment variables that commands get, and hiding Greenroom's own from them."""

import contextlib
import ctypes
import os
import re
import sys
from collections.abc import Collection, Sequence
from pathlib import Path

from greenroom.core.secrets.variables import secrets_in
from greenroom.core.text.strings import first_few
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
_PASSED_UNLESS_SECRET = re.compile(
    r"""PYTHON(?!INSPECT|STARTUP|BREAKPOINT)[A-Z0-9_]+ | PYTEST_(ADDOPTS|PLUGINS|DISABLE_PLUGIN_AUTOLOAD) | MYPYPATH
    | DJANGO_(SETTINGS_MODULE|CONFIGURATION) | FLASK_(APP|DEBUG) | (NODE|RAILS|RACK|MIX|FLASK|APP)_ENV
    | UV_(PYTHON|OFFLINE|FROZEN|LOCKED|NO_SYNC|LINK_MODE|NATIVE_TLS|CONSTRAINT|CONFIG_FILE)
    | PIP_(CONFIG_FILE|CONSTRAINT|FIND_LINKS|NO_INDEX|TRUSTED_HOST|REQUIRE_VIRTUALENV) | POETRY_VIRTUALENVS_\w+
    | NODE_OPTIONS | TS_NODE_\w+ | PLAYWRIGHT_BROWSERS_PATH
    | CC | CXX | CPP | FC | AR | AS | LD | NM | RANLIB | STRIP | (C|CXX|CPP|F|LD|MAKE|ARCH|GO|RUST|RUSTDOC)FLAGS
    | CPATH | (C|CPLUS)_INCLUDE_PATH | (DYLD_(FALLBACK_)?)?LIBRARY_PATH | PKG_CONFIG(_LIBDIR|_SYSROOT_DIR)?
    | (CMAKE|CCACHE|CGO|NIX_CC|NIX_BINTOOLS)_\w+ | NIX_(CC|BINTOOLS|CFLAGS_COMPILE|LDFLAGS) | VCPKG_ROOT
    | MACOSX_DEPLOYMENT_TARGET | CONDA_BUILD_SYSROOT | (A|UB|T|L|M)SAN_OPTIONS | OPENSSL_(DIR|CONF) | LIBCLANG_PATH
    | CUDA_(HOME|PATH|VISIBLE_DEVICES) | (OMP|MKL|OPENBLAS)_NUM_THREADS | HF_(HOME|HUB_OFFLINE)
    | GO(OS|ARCH|WORK|EXPERIMENT|DEBUG|SUMDB|NOSUMDB|NOPROXY|111MODULE)
    | RUST_(BACKTRACE|LOG|MIN_STACK) | RUSTC(_WRAPPER)? | CARGO_(INCREMENTAL|NET_OFFLINE|(BUILD|PROFILE)_\w+)
    | CLASSPATH | (JAVA|MAVEN|GRADLE|SBT)_OPTS | JAVA_TOOL_OPTIONS | JDK_JAVA_OPTIONS | ANDROID_(SDK_ROOT|NDK_HOME)
    | RUBY(LIB|OPT) | BUNDLE_(GEMFILE|PATH|WITH|WITHOUT) | PERL5(LIB|OPT) | LUA_C?PATH | R_LIBS(_USER|_SITE)?
    | JULIA_(PROJECT|DEPOT_PATH) | (DOTNET|ASPNETCORE)_ENVIRONMENT
    | GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL) | LANGUAGE | LOCALE_ARCHIVE | CI | NO_COLOR | SOURCE_DATE_EPOCH""",
    re.VERBOSE,
)
"""What decides how a project is built and tested. Some hold free-form options, which may include a password."""
_PASSED_OUTSIDE_SANDBOX = re.compile(
    r"SSH_AUTH_SOCK|GNUPGHOME|DOCKER_(HOST|CONTEXT)|KUBECONFIG|XDG_RUNTIME_DIR|DBUS_SESSION_BUS_ADDRESS"
)
"""The addresses of the user's agents and services, which are the usual reason to leave the sandbox."""
_SET_BY_BASH = {"_", "PWD", "OLDPWD", "SHLVL", "HOSTNAME", "UID", "EUID", "PPID", "OSTYPE", "BASH", "IFS"}
_COMPLAINT = re.compile(
    r"keyerror|\b(un|not )(set|defined|bound|found)\b|missing|required|must be|empty|\benv(iron\w*)?\b|variable",
    re.IGNORECASE,
)
_SEARCHED_CHARS = 10_000
_MOST_NAMED = 5
_NO_PAGER = {"PAGER": "cat", "GIT_PAGER": "cat"}
_NON_INTERACTIVE = {
    **_NO_PAGER,
    "EDITOR": "false",
    "VISUAL": "false",
    # Git goes on with the message that it proposes, and refuses an empty one.
    "GIT_EDITOR": "true",
    "GIT_TERMINAL_PROMPT": "0",
    "PYTHONUNBUFFERED": "1",
}


def command_environment(policy: Policy, *, unsandboxed: bool = False) -> dict[str, str]:
    """The variables that the policy passes on, with pagers and editors switched off."""
    environment = {
        name: value
        for name, value in os.environ.copy().items()
        if policy.inherit_env or name in policy.env_allowlist or _is_passed(name, value, unsandboxed)
    }
    _set_path(environment, policy.root)
    return environment | _NON_INTERACTIVE


def user_environment(root: Path) -> dict[str, str]:
    """For a command that the user typed: all of their variables. The bash pane takes the place of a pager."""
    environment = os.environ.copy()
    _set_path(environment, root)
    return environment | _NO_PAGER


def withheld_names_hint(
    withheld: Collection[str], command: str, streams: Sequence[str], *, by_user: bool
) -> str:
    """A note on the withheld variables that the command expands, or that its failure's output names."""
    expanded = set(re.findall(r"(?:\$\{?|\bprintenv )(\w+)", command))
    assigned = set(re.findall(r"\b(\w+)=", command)) | set(
        re.findall(r"\b(?:for|read(?: -r)?) (\w+)", command)
    )
    named = set()
    for stream in streams:
        for line in stream[-_SEARCHED_CHARS:].splitlines():
            words = re.findall(r"\w+", line)
            # A plain word, such as DEBUG, stands in many outputs for other reasons.
            if _COMPLAINT.search(line):
                named.update(words)
            # Libraries for settings report DATABASE_URL as database_url.
            named.update(word.upper() for word in words if "_" in word)
    names = sorted((expanded | named).intersection(withheld) - assigned - _SET_BY_BASH)
    if not names:
        return ""
    listed = first_few(names, _MOST_NAMED)
    if by_user:
        return f"Set in your environment, but withheld from commands: {listed}. See `env_allowlist` in the settings."
    return f"Set in the user's environment, but withheld from commands: {listed}. The user can add to `env_allowlist`."


def _is_passed(name: str, value: str, unsandboxed: bool) -> bool:
    if _PASSED.fullmatch(name) or (unsandboxed and _PASSED_OUTSIDE_SANDBOX.fullmatch(name)):
        return True
    return _PASSED_UNLESS_SECRET.fullmatch(name) is not None and not any(secrets_in(name, value))


def _set_path(environment: dict[str, str], root: Path) -> None:
    environment.setdefault("PATH", os.defpath)
    own = Path(sys.prefix)
    if sys.prefix != sys.base_prefix and not _serves_project(own, root):
        _deactivate(own, environment)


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
