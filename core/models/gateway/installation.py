"""The environment that a gateway process starts in, and what two of them must have in common to be interchangeable."""

import hashlib
import importlib.util
import os
import re
import sys
from pathlib import Path

from greenroom.core.workers.parent import python_environment

# Without these, litellm fetches tables and tokenizers from the internet, and loads any .env that it finds.
OFFLINE = {
    "LITELLM_OFFLINE_MODE": "True",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_MODE": "PRODUCTION",
}

_READ_WHILE_LOADING = re.compile(
    r"""SSL_CERT_(FILE|DIR) | (REQUESTS|CURL)_CA_BUNDLE | SSLKEYLOGFILE | AIOHTTP_\w+ | AZURE_DEFAULT_\w+_VERSION
    | (DEFAULT|BEDROCK)_\w+_(TOKENS|THINKING_BUDGET\w*)
    | LITELLM_((ROUTE|USE|ENABLE|MAX)_\w+ | \w+_(PARAMS|TTL) | USER_AGENT | SSL_CIPHERS)""",
    re.VERBOSE,
)


def starting_environment() -> dict[str, str]:
    """The variables that a gateway starts with. They hold no key: /proc shows them, and the fork server keeps them."""
    tuning = {name: os.environ[name] for name in os.environ if _READ_WHILE_LOADING.fullmatch(name)}
    return python_environment() | tuning | OFFLINE


def fingerprint() -> str:
    """A hash of the code that a gateway started now would run, and of what it could reach. For Linux."""
    core = Path(__file__).parents[2]
    code = [Path(sys.executable)]
    for pattern in ("*.py", "models/*.py", "models/*/*.py", "text/*.py", "workers/*.py"):
        code += core.glob(pattern)
    litellm = importlib.util.find_spec("litellm")
    if litellm and litellm.origin:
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
