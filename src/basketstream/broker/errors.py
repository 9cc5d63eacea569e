"""Why Kafka could not be used, in words that say what to change."""

from collections.abc import Iterator
from contextlib import contextmanager

from kafka import errors

from basketstream.errors import BasketstreamError
from basketstream.options.connection import ConnectionOptions

REFUSED_CODEC = errors.UnsupportedCompressionTypeError, errors.UnsupportedForMessageFormatError


class BrokerError(BasketstreamError):
    """Kafka could not be used. Unless it is an UnreachableError, trying again will not help."""


class UnreachableError(BrokerError):
    """Kafka did not answer, which may pass."""


class MissingTopicError(BrokerError):
    """The topic does not exist."""


@contextmanager
def explained(doing: str) -> Iterator[None]:
    """Turn the client's errors into ours. `doing` completes "could not ..."."""
    try:
        yield
    except errors.AuthorizationError as error:
        raise BrokerError(f"could not {doing}: Kafka's ACLs do not allow it ({error})") from error
    except REFUSED_CODEC as error:
        raise BrokerError(f"could not {doing}: {error}; try another compression, such as gzip") from error
    except errors.KafkaError as error:
        kind = UnreachableError if isinstance(error, errors.RetriableError) else BrokerError
        raise kind(f"could not {doing}: {error}") from error


def why_not_connected(failure: BaseException | None, address: str, options: ConnectionOptions) -> BrokerError:
    """Explain the last failure of a connection. The client keeps most causes only as text."""
    text = str(failure)

    def refused(cause: str) -> BrokerError:
        return BrokerError(f"cannot connect to Kafka at {address}: {cause}")

    def unreachable(cause: str) -> BrokerError:
        return UnreachableError(f"cannot reach Kafka at {address}: {cause}")

    if isinstance(failure, errors.SaslAuthenticationFailedError):
        if options.aws_region:
            return refused("it refused the AWS credentials; check aws_region, and their IAM policy")
        if options.oauth_token_url:
            return refused(
                f"it refused the token of {options.sasl_username!r}; check oauth_scope and oauth_extensions"
            )
        user = f"{options.sasl_username!r} ({options.sasl_mechanism})"
        return refused(f"it refused the user name or password of {user}")
    if isinstance(failure, errors.UnsupportedSaslMechanismError):
        return refused(f"it does not offer {options.sasl_mechanism}; choose another sasl_mechanism")
    if isinstance(failure, errors.IllegalSaslStateError):
        return refused("this port does not use SASL; leave out the sasl options, or use another port")
    if "CERTIFICATE_VERIFY_FAILED" in text:
        reason = text.partition("verify failed: ")[2].partition(" (_ssl")[0].rstrip(".")
        if "mismatch" in reason:
            return refused(f"its certificate is for another host ({reason}); use a name that it lists")
        return refused(f"its certificate is not trusted ({reason}); give its authority's in tls_ca")
    if "ALERT" in text and any(word in text for word in ("CERTIFICATE", "UNKNOWN_CA")):
        if options.tls_cert:
            return refused("it does not accept the client certificate in tls_cert")
        return refused("it requires a client certificate; give tls_cert and tls_key")
    if "DNS" in text:
        return unreachable("the host name is unknown; check bootstrap")
    if "ECONNREFUSED" in text:
        return unreachable("the connection was refused; check bootstrap, and that the broker runs")
    if "Handshake failed" in text:
        return unreachable("the TLS handshake failed; if this port does not use TLS, turn tls off")
    if failure is None or isinstance(failure, errors.KafkaTimeoutError) or "timed out" in text:
        return unreachable("it did not answer in time; check bootstrap, and any firewall on the way")
    wanted = [
        *(["TLS (tls)"] * (not options.encrypted)),
        *(["a client certificate (tls_cert)"] * (options.encrypted and not options.tls_cert)),
        *(["SASL (sasl_mechanism)"] * (not options.sasl_mechanism)),
    ]
    hint = f"; the port may require {' or '.join(wanted)}, or may not be Kafka's" if wanted else ""
    return unreachable(f"the connection failed ({text}){hint}")
