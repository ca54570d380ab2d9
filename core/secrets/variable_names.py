"""What the name of a variable or a setting says about whether its value is a secret."""

import re
from functools import lru_cache
from typing import Literal

NameKind = Literal["secret", "doubtful", "unlikely", "ordinary"]

_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[-.]")
_MENTIONS_A_SECRET = re.compile(
    r"(KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL)S?(_|\d|$)|(^|_)(PASS|PAT|AUTH|SALT)$"
    r"|_PWD?$|_(PASS|PWD?)_(PROD|DEV|STAG|TEST|LOCAL|\d)\w*$|AUTHORIZATION$|(DB|SQL|SMTP|MAIL|FTP|SSH|ADMIN|ROOT)PASS$"
)
_NAMES_A_SECRET = re.compile(
    r"(TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|AUTHORIZATION|PASS|PAT|SALT|_PWD?|BASIC_AUTH"
    r"|(AES|API|APP|ACCESS|ACCOUNT|AUTH|CIPHER|CRYPT|CRYPTO|CRYPTION|HMAC|JWT|LICENSE|MASTER|PRIVATE|SECRET"
    r"|SHARED|SIGNING)_?KEY)"
    r"(_?\d+|_(PROD|DEV|STAG|TEST|LOCAL|LIVE|OLD|NEW|BASE)[A-Z]*|_(ADMIN|ROOT|RO|RW|READONLY))?$"
)
_DESCRIBES_A_SECRET = re.compile(
    r"PUBLIC|PUBLISHABLE|KEY_ID$|_(FILE|PATH|DIR|NAME|URL|URI|ENDPOINT|HOST|DOMAIN|TYPE|HEADER|PREFIX|BACKEND"
    r"|PROVIDER|COMMAND|CMD|ALGORITHM|ISSUER|AUDIENCE|TTL|ARN|FINGERPRINT|CHECKSUM|DIGEST|SHA\d*)$"
)
_HAS_ANOTHER_SENSE = re.compile(
    r"(^|_)((SORT|ORDER|GROUP|PARTITION|RANGE|FOREIGN|CACHE|IDEMPOTENCY|OBJECT)_KEYS?"
    r"|(BOS|EOS|PAD|UNK|SEP|CLS|MASK|STOP|NEXT|MAX)_TOKENS?|(FIRST|SECOND|LAST|SINGLE|MULTI)_PASS"
    r"|EXISTING_SECRETS?)$"
)
_MOSTLY_HAS_ANOTHER_SENSE = re.compile(r"(^|_)((PRIMARY|ROUTING|GPG)_KEYS?|PAGE_TOKENS?|PULL_SECRETS?)$")
"""Some services do call a credential so, as Azure does its primary key."""


@lru_cache(maxsize=4096)
def kind_of_name(name: str) -> NameKind:
    """How likely a value of this name is to be a secret.

    `DB_PASSWORD` is "secret", `MAPS_KEY` is "doubtful", `PRIMARY_KEY` is "unlikely", and `SORT_KEY` and
    `KEY_FILE` are "ordinary".
    """
    name = _WORD_BREAK.sub("_", name).upper()
    if not _MENTIONS_A_SECRET.search(name):
        return "ordinary"
    if _DESCRIBES_A_SECRET.search(name) or _HAS_ANOTHER_SENSE.search(name):
        return "ordinary"
    if _MOSTLY_HAS_ANOTHER_SENSE.search(name):
        return "unlikely"
    if _NAMES_A_SECRET.search(name):
        return "secret"
    return "doubtful"


def words_of(name: str) -> list[str]:
    """The words of a name or a phrase in lower case, however they are joined."""
    return re.findall(r"[^\W_]+", _WORD_BREAK.sub("_", name).lower())
