"""Schemas by id, from a Confluent-compatible Schema Registry."""

import json
from base64 import b64encode
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen
from uuid import UUID

from basketstream.errors import BasketstreamError, OptionError
from basketstream.options.connection import read_secret
from basketstream.options.intake import IntakeOptions
from basketstream.tls import trusting

TIMEOUT = 5  # seconds
_SCHEMA_NOT_FOUND = 40403
_SERIALIZED = "format=serialized"  # a descriptor in place of .proto text, where the registry can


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

    def schema(self, schema_id: int | UUID) -> dict[str, Any] | None:
        """The entry with this id or GUID, or None if the registry itself says that there is none."""
        if isinstance(schema_id, int) and schema_id >= 2**31:
            return None
        path = f"/schemas/{'ids' if isinstance(schema_id, int) else 'guids'}/{schema_id}"
        entry = self._entry(path)
        if entry and entry.get("schemaType") == "PROTOBUF":  # other kinds have no such format
            return self._entry(f"{path}?{_SERIALIZED}")
        return entry

    def referenced(self, entry: dict[str, Any], seen: set[str] | None = None) -> dict[str, str]:
        """The schemas that an entry builds on, by name, each after those that it builds on itself."""
        seen = set() if seen is None else seen
        query = f"deleted=true&{_SERIALIZED}" if entry.get("schemaType") == "PROTOBUF" else "deleted=true"
        schemas: dict[str, str] = {}
        for reference in entry.get("references") or ():
            if (name := reference["name"]) not in seen:
                seen.add(name)
                path = f"/subjects/{quote(reference['subject'], safe='')}/versions/{reference['version']}"
                other = self._entry(f"{path}?{query}")
                if other is None:
                    raise self._unavailable(f"it lacks {path}")
                schemas |= self.referenced(other, seen) | {name: other["schema"]}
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
            if error.code == 404 and path.startswith("/schemas/guids/"):
                self.check()  # if it answers for ids, it is alive, and too old to know GUIDs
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
