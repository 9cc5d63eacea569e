"""The input topic, and how its records become events."""

from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator, model_validator

from basketstream.options.connection import ConnectionOptions, TopicName
from basketstream.options.mapping import MappingOptions


class InputOptions(ConnectionOptions):
    input: TopicName = Field("baskets", description="The topic that holds the baskets.")

    @model_validator(mode="after")
    def _input_is_not_ours(self) -> Self:
        if self.input in (f"{self.name}.{own}" for own in ("rules", "windows", "dead", "retry", "state")):
            raise ValueError(f"input: {self.input} is a topic that the daemon writes; choose another name")
        return self


class IntakeOptions(MappingOptions):
    schema_registry: str | None = Field(
        None, description="The Schema Registry, for Avro and Protobuf events."
    )
    schema_registry_username: str | None = Field(None, description="User or API key for the registry.")
    schema_registry_password: SecretStr | None = Field(None, description="Its password or API secret.")
    schema_registry_password_file: Path | None = Field(
        None, description="File that holds that password. Or set BASKETSTREAM_SCHEMA_REGISTRY_PASSWORD."
    )
    schema_registry_ca: Path | None = Field(None, description="PEM file of authorities to trust for it.")
    max_refused: float = Field(
        0.95, ge=0, le=1, description="Stop if a new mapping refuses more than this share. 1: never stop."
    )

    @field_validator("schema_registry")
    @classmethod
    def _is_an_address(cls, address: str | None) -> str | None:
        if address is None:
            return None
        if "@" in address:
            raise ValueError("give the login in schema_registry_username and schema_registry_password")
        parts = urlsplit(address)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or parts.query:
            raise ValueError("must be an address such as https://registry.example.com:8081")
        return address.rstrip("/")
