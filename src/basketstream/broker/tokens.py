"""Bearer tokens for SASL: from an OAuth 2.0 server, or signed with AWS credentials for Amazon MSK."""

import json
import logging
import re
import time
from base64 import b64encode
from collections.abc import Callable
from http.client import HTTPException
from math import inf
from typing import NamedTuple
from urllib.error import HTTPError
from urllib.parse import quote_plus, urlencode
from urllib.request import Request, urlopen

from basketstream.broker.errors import BrokerError, UnreachableError
from basketstream.extras import require
from basketstream.options.connection import ConnectionOptions, read_secret
from basketstream.tls import trusting

_TIMEOUT = 4  # seconds; the client's I/O waits meanwhile, and must not miss its session
_SHORT_LIFE = 60  # seconds, for a token that does not say how long it lasts
_RENEW_AT, _DROP_AT = 0.7, 0.95  # shares of a token's life; the client logs in again at 0.85 or later

# At DEBUG, AWS's library logs what it signs, with the session token.
if not logging.getLogger("botocore").level:
    logging.getLogger("botocore").setLevel(logging.WARNING)


class _Token(NamedTuple):
    text: str = ""
    renew_at: float = -inf
    drop_at: float = -inf


_tokens: dict[object, _Token] = {}  # by login, so that all the clients of a process share one


def current_token(options: ConnectionOptions) -> str:
    """It is renewed well before it expires. If that fails, the old one serves for as long as it can."""
    login = options.model_dump_json(include=set(ConnectionOptions.model_fields)), options.sasl_password
    token, now = _tokens.get(login, _Token()), time.time()
    if now < token.renew_at:
        return token.text
    _tokens[login] = token._replace(renew_at=(now + token.drop_at) / 2)  # meanwhile, others do not ask
    fetch: Callable[..., tuple[str, float]] = _signed_for_aws if options.aws_region else _from_oauth_server
    try:
        text, life = fetch(options)
    except BrokerError:
        if time.time() < token.drop_at:
            return token.text
        raise
    _tokens[login] = _Token(text, now + _RENEW_AT * life, now + _DROP_AT * life)
    return text


def _from_oauth_server(options: ConnectionOptions) -> tuple[str, float]:
    """The client credentials grant of RFC 6749. Errors quote nothing of the answer, which may be secret."""
    assert options.oauth_token_url and options.sasl_username
    failed = f"cannot get a token from {options.oauth_token_url}"
    form = {"grant_type": "client_credentials"} | ({"scope": scope} if (scope := options.oauth_scope) else {})
    request = Request(options.oauth_token_url, urlencode(form).encode(), {"Accept": "application/json"})
    secret = read_secret(options.sasl_password, options.sasl_password_file)
    login = b64encode(f"{quote_plus(options.sasl_username)}:{quote_plus(secret)}".encode()).decode()
    request.add_unredirected_header("Authorization", f"Basic {login}")
    tls = trusting(options.tls_ca if options.encrypted else None)
    tls.load_default_certs()  # a private authority for Kafka often goes with a public token server
    try:
        with urlopen(request, timeout=_TIMEOUT, context=tls) as response:
            answer = json.load(response)
        text, life = answer["access_token"], float(answer.get("expires_in") or _SHORT_LIFE)
        if re.fullmatch(r"[!-~]+", text) and 0 < life < inf:
            return text, life
    except HTTPError as error:
        error.close()
        if error.code >= 500 or error.code in (408, 429):
            raise UnreachableError(f"{failed}: it answered {error.code}") from None
        advice = "check oauth_token_url, oauth_scope, the client id in sasl_username, and its secret"
        raise BrokerError(f"{failed}: it answered {error.code}; {advice}") from None
    except OSError as error:
        raise UnreachableError(f"{failed}: {getattr(error, 'reason', error)}") from None
    except (HTTPException, ValueError, KeyError, TypeError):
        pass
    raise UnreachableError(f"{failed}: its answer holds no usable access_token")


def _signed_for_aws(options: ConnectionOptions) -> tuple[str, float]:
    """A signature lasts 15 minutes, but the temporary credentials behind it may end sooner."""
    require("aws", "AWS_MSK_IAM")
    from aws_msk_iam_sasl_signer.MSKAuthTokenProvider import generate_auth_token

    try:
        return generate_auth_token(options.aws_region)[0], _SHORT_LIFE
    except Exception as error:  # the signer meets a lack of credentials with an AttributeError
        cause = "none were found" if isinstance(error, AttributeError) else type(error).__name__
        raise UnreachableError(f"cannot sign in with AWS credentials: {cause}") from None
