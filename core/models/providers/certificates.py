"""Which certificate authorities a model's server may be signed by.

A company's own is trusted if it is in the system's store, or where one of the usual variables points.
"""

import os
import ssl
from contextlib import suppress
from typing import Any

import truststore

HOW_TO_TRUST = (
    "If your company signs it, add the company's authority to the system's store, or name its file in "
    "SSL_CERT_FILE."
)
_BUNDLE_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


def tls_context() -> ssl.SSLContext:
    """A client's context that trusts those authorities."""
    return _with_bundles(truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT))


def trust_in_whole_process() -> None:
    """Add those authorities to every default context. Call it before any HTTP library is imported."""
    truststore.inject_into_ssl()
    create_default_context = ssl.create_default_context

    def create_with_bundles(*args: Any, **kwargs: Any) -> ssl.SSLContext:
        return _with_bundles(create_default_context(*args, **kwargs))

    ssl.create_default_context = create_with_bundles


def _with_bundles(context: ssl.SSLContext) -> ssl.SSLContext:
    for path in filter(None, map(os.environ.get, _BUNDLE_VARIABLES)):
        with suppress(OSError):  # A stale variable must not block a server that needs no bundle.
            if os.path.isdir(path):
                context.load_verify_locations(capath=path)
            else:
                context.load_verify_locations(cafile=path)
    return context
