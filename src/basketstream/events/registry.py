"""Schemas by id, from a Confluent-compatible Schema Registry."""

import json
from base64 import b64encode
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

from basketstream.errors import BasketstreamError, OptionError
from basketstream.options.connection import read_secret
from basketstream.options.intake import IntakeOptions
from basketstream.tls import trusting

TIMEOUT = 5  # seconds
_SCHEMA_NOT_FOUND = 40403


class RegistryUnavailableError(BasketstreamError):
    """The registry gave no verdict. The events may be good, so they wait."""


class Registry:
    def __init__(self, options: IntakeOptions) -> None:
        self._options = options
        try:
            self._tls = trusting(options.schema_registry_ca)
        except OSError as error:
            raise OptionError(f"schema_registry_ca: {options.schema_registry_ca}: {error.strerror}") from None
        self._login()

    def schema(self, number: int) -> dict[str, Any] | None:
        """The entry with this id, or None if the registry itself says that there is none."""
        return self._entry(f"/schemas/ids/{number}")

    def referenced(self, entry: dict[str, Any], seen: set[str] | None = None) -> list[str]:
        """The schemas that an entry builds on, each after those that it builds on itself."""
        seen = set() if seen is None else seen
        schemas = []
        for reference in entry.get("references") or ():
            path = f"/subjects/{quote(reference['subject'], safe='')}/versions/{reference['version']}"
            if path not in seen:
                seen.add(path)
                other = self._entry(f"{path}?deleted=true")
                if other is None:
                    raise self._unavailable(f"it lacks {path}")
                schemas += [*self.referenced(other, seen), other["schema"]]
        return schemas

    def check(self) -> None:
        self.schema(1)

    def _entry(self, path: str) -> dict[str, Any] | None:
        request = Request(f"{self._options.schema_registry}{path}", headers={"Accept": "application/json"})
        if login := self._login():
            request.add_unredirected_header("Authorization", f"Basic {login}")
        try:
            with urlopen(request, timeout=TIMEOUT, context=self._tls) as answer:
                entry = _object(answer.read())
        except HTTPError as error:
            # A proxy in front of a dead registry can answer 404 too, but not with the registry's own code.
            if error.code == 404 and _error_code(error) == _SCHEMA_NOT_FOUND:
                return None
            hint = "; check schema_registry_username and its password" if error.code in (401, 403) else ""
            raise self._unavailable(f"it answered {error.code}{hint}") from None
        except (OSError, HTTPException) as error:
            raise self._unavailable(str(getattr(error, "reason", error))) from None
        if not isinstance(entry.get("schema"), str):
            raise self._unavailable("its answer holds no schema")
        return entry

    def _login(self) -> str | None:
        """Read each time, so that a password in a file can be rotated."""
        options = self._options
        password = read_secret(options.schema_registry_password, options.schema_registry_password_file)
        user = options.schema_registry_username
        return user and b64encode(f"{user}:{password}".encode()).decode()

    def _unavailable(self, cause: str) -> RegistryUnavailableError:
        address = self._options.schema_registry
        return RegistryUnavailableError(f"cannot use the Schema Registry at {address}: {cause}")


def _object(body: bytes) -> dict[str, Any]:
    try:
        found = json.loads(body)
    except ValueError:
        return {}
    return found if isinstance(found, dict) else {}


def _error_code(error: HTTPError) -> Any:
    try:
        with error:
            return _object(error.read()).get("error_code")
    except (OSError, HTTPException):
        return None
