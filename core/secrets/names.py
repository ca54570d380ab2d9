"""What the name of a variable or a setting says about its value."""

import re
from functools import lru_cache
from typing import Literal

Claim = Literal["secret", "maybe", "none"]

_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[-.]")
_MENTIONS_A_SECRET = re.compile(
    r"(KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL)S?(_|\d|$)|(^|_)(PASS|PAT|AUTH|SALT)$"
    r"|_PWD?$|_(PASS|PWD?)_(PROD|DEV|STAG|TEST|LOCAL|\d)\w*$|AUTHORIZATION$|(DB|SQL|SMTP|MAIL|FTP|SSH|ADMIN|ROOT)PASS$"
)
_NAMES_A_SECRET = re.compile(
    r"(TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|AUTHORIZATION|PASS|PAT|SALT|_PWD?"
    r"|(API|APP|ACCESS|ACCOUNT|AUTH|ENCRYPTION|HMAC|JWT|LICENSE|MASTER|PRIVATE|SECRET|SIGNING)_?KEY)"
    r"(_?\d+|_(PROD|DEV|STAG|TEST|LOCAL|LIVE|OLD|NEW|BASE)[A-Z]*)?$"
)
_ABOUT_A_SECRET = re.compile(
    r"PUBLIC|PUBLISHABLE|KEY_ID$|_(FILE|PATH|DIR|NAME|URL|URI|ENDPOINT|HOST|DOMAIN|TYPE|HEADER|PREFIX|BACKEND"
    r"|PROVIDER|COMMAND|CMD|ALGORITHM|ISSUER|AUDIENCE|TTL|ARN|FINGERPRINT|CHECKSUM|DIGEST|SHA\d*)$"
)
_ANOTHER_SENSE = re.compile(
    r"(^|_)((SORT|ORDER|GROUP|PARTITION|RANGE|PRIMARY|FOREIGN|CACHE|ROUTING|IDEMPOTENCY|OBJECT|GPG)_KEYS?"
    r"|(BOS|EOS|PAD|UNK|SEP|CLS|MASK|STOP|PAGE|NEXT|MAX)_TOKENS?|(FIRST|SECOND|LAST|SINGLE|MULTI)_PASS"
    r"|(EXISTING|PULL)_SECRETS?)$"
)


@lru_cache(maxsize=4096)
def claim_of(name: str) -> Claim:
    """`DB_PASSWORD` names a secret. `MAPS_KEY` and `TOKEN_STORE` may, and `SORT_KEY` and `KEY_FILE` do not."""
    words = _WORD_BREAK.sub("_", name).upper()
    if not _MENTIONS_A_SECRET.search(words) or _ABOUT_A_SECRET.search(words) or _ANOTHER_SENSE.search(words):
        return "none"
    return "secret" if _NAMES_A_SECRET.search(words) else "maybe"
