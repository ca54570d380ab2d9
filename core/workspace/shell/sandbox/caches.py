"""The folders where build tools keep downloads and results. Those that hold programs on PATH are not here."""

import contextlib
import os
import re
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from greenroom.core.workspace.git.repository import setting_text


def tool_caches(environment: Mapping[str, str]) -> list[str]:
    """The caches that exist. That of an installed tool is made first, since a sandbox could not make it."""
    home = os.path.expanduser("~")

    def place(variable: str, default: str) -> str:
        return environment.get(variable) or f"{home}/{default}"

    cargo = place("CARGO_HOME", ".cargo")
    gradle = place("GRADLE_USER_HOME", ".gradle")
    general = ".cache"
    if sys.platform == "darwin":
        general = "Library/Caches"
    by_tool = {
        "sh": [place("XDG_CACHE_HOME", general)],
        "uv": [place("UV_CACHE_DIR", ".cache/uv")],
        "npm": [place("npm_config_cache", ".npm")],
        "pnpm": [place("PNPM_HOME", ".local/share/pnpm") + "/store"],
        "yarn": [f"{home}/.yarn/berry"],
        "bun": [place("BUN_INSTALL", ".bun") + "/install/cache"],
        "cargo": [f"{cargo}/registry", f"{cargo}/git"],
        "go": [place("GOPATH", "go").partition(":")[0] + "/pkg"],
        "mvn": [f"{home}/.m2/repository", f"{home}/.m2/wrapper"],
        "gradle": [f"{gradle}/{name}" for name in ("caches", "wrapper", "daemon", "native", ".tmp")],
        "dotnet": [f"{home}/.nuget/packages"],
    }
    named = ("PIP_CACHE_DIR", "POETRY_CACHE_DIR", "GOCACHE", "GOMODCACHE", "CARGO_TARGET_DIR", "DENO_DIR")
    wanted = [environment[name] for name in named if name in environment]
    for program, folders in by_tool.items():
        if shutil.which(program, path=environment["PATH"]):
            wanted += folders
    for folder in filter(os.path.isabs, wanted):
        with contextlib.suppress(OSError):
            os.makedirs(folder, exist_ok=True)
    locks = [f"{cargo}/{name}" for name in (".package-cache", ".package-cache-mutate", ".global-cache")]
    paths = [*wanted, *(folder for folders in by_tool.values() for folder in folders), *locks]
    return sorted({os.path.realpath(path) for path in paths if os.path.isabs(path) and os.path.exists(path)})


def cargo_target(root: str) -> list[str]:
    """Where a Cargo workspace above the root builds. A member's is made each time, as `cargo clean` removes it."""
    in_a_member = False
    for folder in (root, *map(str, Path(root).parents)):
        manifest = os.path.join(folder, "Cargo.toml")
        target = os.path.join(folder, "target")
        if os.path.isfile(manifest) and re.search(r"(?m)^[ \t]*\[workspace[].]", setting_text(manifest)):
            if folder == root:
                break
            if in_a_member:
                with contextlib.suppress(OSError):
                    os.mkdir(target)
            # A link could lead anywhere, and a repository can bring one.
            if os.path.isdir(target) and not os.path.islink(target):
                return [target]
            break
        if os.path.isfile(manifest):
            in_a_member = True
    return []
