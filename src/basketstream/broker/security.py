"""The client's TLS and SASL settings. Files are read for each new client, so secrets can be rotated."""

import ssl
from typing import Any

from basketstream.errors import OptionError
from basketstream.options.connection import ConnectionOptions, read_secret
from basketstream.tls import trusting


def security_settings(options: ConnectionOptions) -> dict[str, Any]:
    transport = "SSL" if options.encrypted else "PLAINTEXT"
    return {
        "security_protocol": f"SASL_{transport}" if options.sasl_mechanism else transport,
        "ssl_context": _tls_context(options) if options.encrypted else None,
        "sasl_mechanism": "OAUTHBEARER" if options.uses_tokens else options.sasl_mechanism,
        "sasl_plain_username": options.sasl_username,
        "sasl_plain_password": read_secret(options.sasl_password, options.sasl_password_file),
    }


def _tls_context(options: ConnectionOptions) -> ssl.SSLContext:
    try:
        context = trusting(options.tls_ca)
    except OSError as error:
        cause = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise OptionError(f"tls_ca: cannot read {options.tls_ca}: {cause}") from None
    if options.tls_cert:
        # With no password at all, OpenSSL would ask for one on the terminal.
        password = read_secret(options.tls_key_password, options.tls_key_password_file)
        try:
            context.load_cert_chain(options.tls_cert, options.tls_key, password)
        except OSError as error:
            mismatch = "they must be a PEM certificate and its key, with tls_key_password if it is encrypted"
            cause = mismatch if isinstance(error, ssl.SSLError) else error.strerror
            files = f"{options.tls_cert} and {options.tls_key or 'its key'}"
            raise OptionError(f"tls_cert: cannot read {files}: {cause}") from None
    return context
