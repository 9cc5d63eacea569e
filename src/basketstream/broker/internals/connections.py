"""kafka-python's connections, made to get past a silent broker and to say why they fail.

Left alone, the client can spend all its time on one address, reports every failure to start as "Unable to
bootstrap", can wait for ever in a TLS handshake, and leaves its I/O thread running if it cannot start.
"""

import random
import time
from contextlib import suppress
from itertools import cycle
from typing import Any

from kafka.errors import KafkaConnectionError, KafkaError, KafkaTimeoutError
from kafka.future import Future
from kafka.net.compat import KafkaNetClient
from kafka.net.manager import KafkaConnectionManager
from kafka.net.sasl.oauth import AbstractTokenProvider
from kafka.net.selector import NetworkSelector

from basketstream.broker.errors import BrokerError, UnreachableError, why_not_connected
from basketstream.broker.security import security_settings
from basketstream.broker.tokens import current_token
from basketstream.errors import BasketstreamError
from basketstream.options.connection import ConnectionOptions

_HEAD_START_MS = 200  # that an address has before the next one is tried beside it


def network_client(options: ConnectionOptions, **settings: Any) -> KafkaNetClient:
    """What the `kafka_client` setting calls. Secrets join here, because clients log their own settings."""
    settings |= security_settings(options) | {"proxy_url": options.client.get("proxy_url")}
    if options.uses_tokens:
        current_token(options)  # here a failure can still say what is wrong
        settings["sasl_oauth_token_provider"] = _Tokens(options)
    selector = NetworkSelector(**settings)
    return _Client(selector, _Connections(options, selector, **settings))


class _Tokens(AbstractTokenProvider):  # type: ignore[misc]
    def __init__(self, options: ConnectionOptions) -> None:
        self._options = options

    def token(self) -> str:
        try:
            return current_token(self._options)
        except BasketstreamError as error:  # the client tries again only after an error of its own
            raise KafkaConnectionError(str(error)) from None

    def extensions(self) -> dict[str, str]:
        pairs = (self._options.oauth_extensions or "").split(",")
        return dict(pair.strip().split("=", 1) for pair in pairs if pair)


class _Client(KafkaNetClient):  # type: ignore[misc]
    def await_ready(self, node_id: Any, timeout_ms: int = 30_000) -> bool:
        """If this raises, the producer forgets the request that it had for its coordinator, and waits."""
        try:
            return bool(super().await_ready(node_id, timeout_ms))
        except KafkaConnectionError:
            return False


class _Connections(KafkaConnectionManager):  # type: ignore[misc]
    def __init__(self, options: ConnectionOptions, selector: NetworkSelector, /, **settings: Any) -> None:
        super().__init__(selector, **settings)
        self._options = options
        self._starting = True

    def bootstrap(self, timeout_ms: int, refresh: bool = True) -> None:
        try:
            super().bootstrap(timeout_ms)
        except BaseException as error:
            self.close()
            self._net.close()
            if isinstance(error, KafkaError):
                raise why_not_connected(error, self._options.bootstrap, self._options) from None
            raise
        self._starting = False

    async def _do_bootstrap(self, deadline: float) -> None:
        timeout, addresses = deadline - time.monotonic(), self.cluster.bootstrap_brokers()
        while not self.cluster.brokers():  # a broker that is just starting knows none
            node = await self._first_to_answer(addresses, deadline)
            await self.wait_for(self.call_soon(self.cluster.refresh_metadata, node.node_id), 1000 * timeout)
            await self._net.sleep(0 if self.cluster.brokers() else 0.1)
        for node in addresses:
            self.close(node.node_id)
        # From here on the client uses the addresses that the brokers advertise, which may not work.
        await self._first_to_answer(self.cluster.brokers(), time.monotonic() + timeout)
        self.cluster.start_refresh_loop()

    async def _first_to_answer(self, nodes: list[Any], deadline: float) -> Any:
        """Try the nodes in turn, without waiting for a slow one to fail."""
        failures: dict[Any, BrokerError] = {}
        outcome = Future()

        def refusals() -> list[BrokerError]:
            return [failure for failure in failures.values() if not isinstance(failure, UnreachableError)]

        def note(node: Any, result: Any) -> None:
            if outcome.is_done:
                return
            if not isinstance(result, BaseException):
                outcome.success(node)
            else:
                failures[node.node_id] = self._explain(result, node)
                if len(refusals()) == len(nodes):
                    outcome.failure(refusals()[0])

        for node in cycle(random.sample(nodes, len(nodes))):
            if time.monotonic() > deadline:
                break
            if failures.get(node.node_id) not in refusals():  # a wrong password is not worth a second try
                with suppress(KafkaError):  # it has only just failed
                    advertised = not self.cluster.is_bootstrap(node.node_id)
                    connection = self.get_connection(node.node_id, refresh_metadata_on_err=advertised)
                    connection.init_future.add_both(note, node)
            with suppress(KafkaTimeoutError):
                return await self.wait_for(outcome, _HEAD_START_MS)
        raise [*refusals(), *failures.values(), self._explain(None, node)][0]

    def _explain(self, error: BaseException | None, node: Any) -> BrokerError:
        address = f"{node.host}:{node.port}"
        if not self.cluster.is_bootstrap(node.node_id):
            address += f", the address that {self._options.bootstrap} gives in advertised.listeners"
        return why_not_connected(error, address, self._options)

    async def _connect(self, node: Any, connection: Any, *, timeout_at: float, **settings: Any) -> None:
        def give_up() -> None:
            if connection.initializing:
                connection.close(KafkaTimeoutError("the connection was not ready in time"))

        self._net.call_at(timeout_at, give_up)
        await super()._connect(node, connection, timeout_at=timeout_at, **settings)

    async def _build_transport(self, *args: Any, **kwargs: Any) -> Any:
        transport = await super()._build_transport(*args, **kwargs)
        receive = transport._sock_recv

        def receive_before_closing() -> tuple[bytes, Exception | None]:
            # A broker refuses a login and hangs up. If both arrive together, the client drops the refusal.
            data, error = receive()
            return data, None if data else error

        if self._starting:
            transport._sock_recv = receive_before_closing
        return transport
