"""The environment that a gateway process starts in, and what two of them must have in common to be interchangeable."""

import hashlib
import importlib.util
import os
import re
import sys
from pathlib import Path

from greenroom.core.children import python_environment

# Without these, litellm fetches tables and tokenizers from the internet, and loads any .env that it finds.
OFFLINE = {
    "LITELLM_OFFLINE_MODE": "True",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_MODE": "PRODUCTION",
}

_READ_WHILE_LOADING = re.compile(
    r"""SSL_CERT_(FILE|DIR) | SSLKEYLOGFILE | AIOHTTP_\w+ | AZURE_DEFAULT_\w+_VERSION
    | (DEFAULT|BEDROCK)_\w+_(TOKENS|THINKING_BUDGET\w*)
    | LITELLM_((ROUTE|USE|ENABLE|MAX)_\w+ | \w+_(PARAMS|TTL) | USER_AGENT | SSL_CIPHERS)""",
    re.VERBOSE,
)


def starting_environment() -> dict[str, str]:
    """It holds no key: other processes can read it in /proc, and it passes to the spare."""
    read = {name: os.environ[name] for name in filter(_READ_WHILE_LOADING.fullmatch, os.environ)}
    return python_environment() | read | OFFLINE


def fingerprint() -> str:
    """Equal only where a gateway started now would run the same code, with the same reach. For Linux."""
    core = Path(__file__).parents[2]
    code = [Path(sys.executable), *core.glob("*.py"), *core.glob("models/*.py"), *core.glob("models/*/*.py")]
    if (litellm := importlib.util.find_spec("litellm")) and litellm.origin:
        # Installing, upgrading or removing any package changes the folder that holds them.
        code += [Path(litellm.origin), Path(litellm.origin).parents[1]]
    # A launch in a container, a VPN's namespace or a jail must not send its requests from outside that.
    own = Path("/proc/self")
    facts = (
        sorted((path, path.stat().st_mtime_ns) for path in code),
        sorted(starting_environment().items()),
        [os.readlink(own / "ns" / kind) for kind in ("net", "mnt", "pid", "user")],
        re.findall(rb"^(?:Uid|Gid|Groups|CapEff|NoNewPrivs|Seccomp).*", (own / "status").read_bytes(), re.M),
        (own / "cgroup").read_bytes(),
    )
    return hashlib.sha256(repr(facts).encode()).hexdigest()
