"""Quoting, query strings and the splitting of URLs, from CPython's `urllib.parse`."""

import re
from collections import namedtuple

SplitResult = namedtuple("SplitResult", "scheme netloc path query fragment")
ParseResult = namedtuple("ParseResult", "scheme netloc path params query fragment")

_URL = r"(?s)(?:([A-Za-z][A-Za-z0-9+.-]*):)?(?://([^/?#]*))?([^?#]*)(?:\?([^#]*))?(?:#(.*))?"
_WITH_PARAMETERS = [
    "",
    *"ftp hdl prospero http imap https shttp rtsp rtsps rtspu sip sips mms sftp tel".split(),
]


def quote(string, safe="/"):
    kept = f"_.-~{safe}"
    data = string
    if isinstance(string, str):
        data = string.encode()
    pieces = []
    for index in range(len(data)):
        character = chr(data[index])
        if character.isascii() and (character.isalnum() or character in kept):
            pieces.append(character)
        else:
            pieces.append(f"%{data[index]:02X}")
    return "".join(pieces)


def quote_plus(string, safe=""):
    return quote(string, f"{safe} ").replace(" ", "+")


def unquote(string):
    def decode(match):
        return bytes.fromhex(match[0].replace("%", "")).decode("utf-8", "replace")

    return re.sub(r"(?:%[0-9A-Fa-f]{2})+", decode, string)


def unquote_plus(string):
    return unquote(string.replace("+", " "))


def urlencode(query, doseq=False, safe="", quote_via=quote_plus):
    def encode(value):
        if not isinstance(value, bytes):
            value = str(value)
        return quote_via(value, safe)

    if isinstance(query, dict):
        query = query.items()
    fields = []
    for name, value in query:
        values = [value]
        if doseq and isinstance(value, (list, tuple, set, frozenset, dict, range)):
            values = value
        fields += [f"{encode(name)}={encode(each)}" for each in values]
    return "&".join(fields)


def parse_qsl(qs, keep_blank_values=False):
    fields = [field.partition("=") for field in qs.split("&") if field]
    return [
        (unquote_plus(name), unquote_plus(value)) for name, _, value in fields if value or keep_blank_values
    ]


def parse_qs(qs, keep_blank_values=False):
    values = {}
    for name, value in parse_qsl(qs, keep_blank_values):
        values.setdefault(name, []).append(value)
    return values


def urlsplit(url):
    scheme, *rest = re.match(_URL, re.sub(r"^[\x00- ]+|[\t\r\n]", "", url)).groups("")
    return SplitResult(scheme.lower(), *rest)


def urlparse(url):
    scheme, netloc, path, query, fragment = urlsplit(url)
    parameters = ""
    if scheme in _WITH_PARAMETERS:
        folder, slash, last = path.rpartition("/")
        last, _, parameters = last.partition(";")
        path = folder + slash + last
    return ParseResult(scheme, netloc, path, parameters, query, fragment)
