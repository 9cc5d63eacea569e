"""How to reach Kafka, and what the topics are called."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, SecretStr, field_validator, model_validator

from basketstream.errors import OptionError
from basketstream.options.base import Options

# Pass-through settings that are refused, by how their names begin.
_NEEDED_FOR_EXACTLY_ONCE = (
    "acks",
    "allow_auto_create_topics",
    "auto_",
    "check_crcs",
    "enable_auto_commit",
    "enable_idempotence",
    "group_",
    "isolation_level",
    "key_",
    "max_in_flight_",
    "partition",
    "retries",
    "transactional_id",
    "value_",
)
_HAVE_AN_OPTION = {
    "bootstrap_servers": "bootstrap",
    "security_protocol": "tls and sasl_mechanism",
    "ssl_": "the tls options",
    "sasl_": "the sasl options",
}


def _topic_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9._-]{1,249}", name) or name in (".", ".."):
        raise ValueError("Kafka allows up to 249 letters, digits, dots, hyphens and underscores in a name")
    return name


TopicName = Annotated[str, AfterValidator(_topic_name)]


class ConnectionOptions(Options):
    bootstrap: str = Field("localhost:9092", description="Brokers, as HOST:PORT, with commas between them.")
    name: TopicName = Field(
        "basketstream",
        max_length=200,
        description="Prefix of the topics: NAME.rules, NAME.windows and so on.",
    )
    tls: bool | None = Field(None, description="Encrypt. On by itself with any other tls or sasl option.")
    tls_ca: Path | None = Field(None, description="PEM file of authorities to trust. Default: the system's.")
    tls_cert: Path | None = Field(None, description="PEM file of this client's certificate, for mutual TLS.")
    tls_key: Path | None = Field(None, description="PEM file of its key, unless tls_cert holds that too.")
    tls_key_password: SecretStr | None = Field(None, description="Password of an encrypted key.")
    tls_key_password_file: Path | None = Field(None, description="File that holds the key's password.")
    sasl_mechanism: (
        Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "AWS_MSK_IAM"] | None
    ) = Field(None, description="Log in with SASL.")
    sasl_username: str | None = Field(None, description="SASL user, or OAuth client id.")
    sasl_password: SecretStr | None = Field(None, description="SASL password, or OAuth client secret.")
    sasl_password_file: Path | None = Field(
        None, description="File that holds the SASL password. Or set BASKETSTREAM_SASL_PASSWORD."
    )
    oauth_token_url: str | None = Field(None, description="Where OAUTHBEARER gets its tokens.")
    oauth_scope: str | None = Field(None, description="Scopes to ask for, with spaces between them.")
    oauth_extensions: str | None = Field(
        None, description="SASL extensions to send with the token, as KEY=VALUE, with commas between them."
    )
    aws_region: str | None = Field(None, description="The cluster's region, for AWS_MSK_IAM.")
    compression: Literal["lz4", "zstd", "gzip", "snappy", "none"] = Field(
        "lz4", description="Codec of all that is written to Kafka."
    )
    # Kept out of the repr, since a proxy's address can hold a password.
    client: dict[str, Any] = Field({}, repr=False, description="Other kafka-python settings, as KEY=VALUE.")

    @field_validator("bootstrap", mode="before")
    @classmethod
    def _are_addresses(cls, value: Any) -> str:
        listed = value if isinstance(value, list | tuple) else str(value).split(",")
        addresses = [str(address).strip() for address in listed]
        for address in addresses or [""]:
            parts = re.fullmatch(r"(?!\d+$)(?:[\w.-]+|\[[\w:.%]+\])(?::(\d{1,5}))?", address, re.ASCII)
            if not parts or not 0 < int(parts[1] or 9092) < 2**16:
                raise ValueError("must be HOST:PORT, with no scheme, and with commas between brokers")
        return ",".join(addresses)

    @field_validator("sasl_mechanism", mode="before")
    @classmethod
    def _in_any_case(cls, mechanism: Any) -> Any:
        return mechanism.upper() if isinstance(mechanism, str) else mechanism

    @field_validator("oauth_token_url")
    @classmethod
    def _is_a_plain_address(cls, address: str | None) -> str | None:
        """It is shown in messages, so it must hold no secret."""
        if address and not re.fullmatch(
            r"https?://(?:[\w.-]+|\[[\w:]+\])(?::\d{1,5})?(?:/[\w./%~:-]*)?", address, re.ASCII
        ):
            raise ValueError(
                "must be an address such as https://login.example.com/token, with no login or query"
            )
        return address

    @field_validator("oauth_extensions")
    @classmethod
    def _are_pairs(cls, pairs: str | None) -> str | None:
        if pairs and not all(re.fullmatch(r"[A-Za-z]+=[ -~]+", pair.strip()) for pair in pairs.split(",")):
            raise ValueError("each must be KEY=VALUE, with only letters in its key")
        return pairs

    @field_validator("client", mode="before")
    @classmethod
    def _are_safe_settings(cls, value: Any) -> dict[str, Any]:
        if isinstance(value, str):
            value = json.loads(value) if value.lstrip().startswith("{") else value.split(",")
        if not isinstance(value, dict):
            if not isinstance(value, list | tuple) or not all("=" in str(pair) for pair in value):
                raise ValueError("each setting must be KEY=VALUE")
            value = dict(pair.split("=", 1) for pair in value)
        settings = {re.sub("[.-]", "_", key.strip()): _typed(setting) for key, setting in value.items()}
        for key in settings:
            if key.startswith(_NEEDED_FOR_EXACTLY_ONCE):
                raise ValueError(f"{key} cannot be changed, because exactly-once depends on it")
            for start, options in _HAVE_AN_OPTION.items():
                if key.startswith(start):
                    raise ValueError(f"{key} is set through {options}")
        return settings

    @model_validator(mode="after")
    def _security_is_complete(self) -> Self:
        for secret in ("sasl_password", "tls_key_password"):
            if getattr(self, secret) and getattr(self, f"{secret}_file"):
                raise ValueError(f"give {secret} or {secret}_file, not both")
        password = self.sasl_password or self.sasl_password_file
        login = {
            "sasl_mechanism": self.sasl_mechanism,
            "sasl_username": self.sasl_username,
            "a password (BASKETSTREAM_SASL_PASSWORD or sasl_password_file)": password,
        }
        if self.sasl_mechanism == "AWS_MSK_IAM":
            if self.sasl_username or password:
                raise ValueError("AWS_MSK_IAM takes AWS's own credentials, and no user name or password")
            login = {"sasl_mechanism": self.sasl_mechanism, "aws_region": self.aws_region}
        elif self.aws_region:
            raise ValueError("aws_region needs the sasl_mechanism AWS_MSK_IAM")
        if self.sasl_mechanism == "OAUTHBEARER":
            login["oauth_token_url"] = self.oauth_token_url
        elif self.oauth_token_url or self.oauth_scope or self.oauth_extensions:
            raise ValueError("the oauth options need the sasl_mechanism OAUTHBEARER")
        if any(login.values()) and not all(login.values()):
            raise ValueError(f"SASL also needs {' and '.join(part for part in login if not login[part])}")
        if self.encrypted and (self.oauth_token_url or "").startswith("http:"):
            raise ValueError("oauth_token_url must be https, unless tls is turned off")
        if self.tls_key and not self.tls_cert:
            raise ValueError("tls_key needs tls_cert")
        if self.tls is False and (self.tls_ca or self.tls_cert):
            raise ValueError("tls is off, yet tls_ca or tls_cert is given")
        return self

    @property
    def uses_tokens(self) -> bool:
        return self.sasl_mechanism in ("OAUTHBEARER", "AWS_MSK_IAM")

    @property
    def encrypted(self) -> bool:
        """A password travels unencrypted only when `tls` is turned off in so many words."""
        return bool(self.tls_ca or self.tls_cert or self.sasl_mechanism) if self.tls is None else self.tls


def read_secret(value: SecretStr | None, file: Path | None) -> str:
    if file is None:
        return value.get_secret_value() if value else ""
    try:
        return file.read_text("utf-8-sig").rstrip("\r\n")
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
        raise OptionError(f"cannot read the password file {file}: {cause}") from None


def _typed(setting: Any) -> Any:
    """Flags and variables bring numbers and booleans as text."""
    with suppress(TypeError, ValueError):
        return json.loads(setting)
    return setting
