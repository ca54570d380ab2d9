"""Recognising secret files, and their templates, by name."""

import re
from pathlib import PurePath

_ENV_FILE = re.compile(r"\.env(rc|[._-].+)?|.+\.env|\.dev\.vars(\..+)?|\.flaskenv|\.secrets")
_KEY_FILE = re.compile(r"id_(rsa|dsa|ecdsa|ed25519)(_\w+)?|.+\.(pem|key|p8|p12|pfx|ppk|jks|keystore)")
_DATA = r"\.(json|ya?ml|toml|ini|cfg|properties)"
_STAGE = r"([._-](local|dev|development|test|stage|staging|prod|production))?"
_SETTINGS_FILE = re.compile(
    rf"""\.(netrc|pgpass|pypirc|npmrc|git-credentials|htpasswd|s3cfg|dockercfg|vault-token|my\.cnf)
    | .+\.tfvars(\.json)? | .+\.tfstate(\.\d+)?(\.backup)?
    | (.*[._-])?(credentials|secrets){_STAGE}{_DATA} | secret{_STAGE}{_DATA} | \.?credentials
    | client_secret.*\.json | (.*[._-])?service[_-]?account([_-]?key)?{_STAGE}\.json | .*-adminsdk-.*\.json
    | (.*\.)?kubeconfig({_DATA})? | local\.settings\.json""",
    re.VERBOSE,
)
_CLUES = re.compile(
    r"env|\.dev\.vars|id_[rde]|\.(pem|key|p8|p12|pfx|ppk|jks|netrc|pgpass|pypirc|npmrc|htpasswd|s3cfg|dockercfg"
    r"|vault-|my\.cnf|tf[vs])|credentials|secret|account|adminsdk|kubeconfig|local\.settings"
)
"""The name of each secret file holds one of these."""
_TEMPLATE = re.compile(r"(^|[._-])(example|sample|template|tmpl|dist|defaults|schema)(?=[._-]|$)")
_SOURCE_FOLDER = re.compile(
    r"(^|/)((templates|workflows|schemas?)|(locales?|i18n|lang|translations)(/[^/]+)?)$"
)
"""In these, `secrets.yaml` is a chart's template, a schema or a page's wording."""


def is_env_file(name: str) -> bool:
    """Whether it is a `.env` file or the like. Templates such as `.env.example` are not."""
    name = name.lower()
    return _ENV_FILE.fullmatch(name) is not None and not _TEMPLATE.search(name)


def is_key_file(name: str) -> bool:
    """Whether it is a private key or a key store, such as `id_rsa` or `server.pem`."""
    return _KEY_FILE.fullmatch(name.lower()) is not None


def is_secret_file(path: str | PurePath) -> bool:
    """Whether it is a `.env` file, a key file, or a file of logins or secret settings."""
    folder, _, name = str(path).lower().rpartition("/")
    if not _CLUES.search(name):
        return False
    if is_env_file(name) or is_key_file(name):
        return True
    if not _SETTINGS_FILE.fullmatch(name) or _TEMPLATE.search(name):
        return False
    return name.startswith(".") or not _SOURCE_FOLDER.search(folder)


def is_template(name: str) -> bool:
    """Whether it is the example of a secret file, such as `.env.example` or `secrets.sample.yaml`."""
    plain, marks = _TEMPLATE.subn("", name.lower())
    return marks > 0 and (is_secret_file(plain) or is_secret_file(f".{plain}"))


def suspects(names: list[str]) -> list[str]:
    """The names that may be secret files or their templates. One search of them all rules out most folders."""
    if not _CLUES.search("/".join(names).lower()):
        return []
    return [name for name in names if _CLUES.search(name.lower())]
