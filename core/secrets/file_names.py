"""Knowing a `.env` file or a key file by its name."""

import re
from pathlib import PurePath

_ENV_FILE = re.compile(r"\.env(rc|[._-].+)?|.+\.env")
_TEMPLATE = re.compile(r"(^|[._-])(example|sample|template|dist|defaults|schema)([._-]|$)")
_SSH_KEY = re.compile("id_(rsa|dsa|ecdsa|ed25519)")
_KEY_SUFFIXES = "pem|key|p12|pfx|ppk|jks|keystore"
_LOGINS = "netrc|pgpass|pypirc|git-credentials"
_KEY_FILE = re.compile(rf"{_SSH_KEY.pattern}(_\w+)?|.+\.({_KEY_SUFFIXES})|\.({_LOGINS})")
_SUFFIX = re.compile(rf"\.(env|{_KEY_SUFFIXES}|{_LOGINS})")


def is_env_file(name: str) -> bool:
    name = name.lower()
    return "env" in name and _ENV_FILE.fullmatch(name) is not None and not _TEMPLATE.search(name)


def is_key_file(name: str) -> bool:
    return _KEY_FILE.fullmatch(name.lower()) is not None


def is_secret_file(path: str | PurePath) -> bool:
    """Whether the name is that of a `.env` file or a key file. Templates such as `.env.example` are not."""
    name = str(path).rpartition("/")[2]
    return is_env_file(name) or is_key_file(name)


def secret_files(names: list[str]) -> set[str]:
    """Those among the names. One look at them all clears most folders."""
    together = "/".join(names).lower()
    suspect = _SUFFIX.search(together) or _SSH_KEY.search(together)
    return set(filter(is_secret_file, names)) if suspect else set()
