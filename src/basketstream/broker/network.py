"""kafka-python's connections, made to say why they fail.

Left alone, the client reports every failure to start as "Unable to bootstrap", can wait for ever in a
TLS handshake, and leaves its I/O thread running when its constructor raises.
"""

from typing import Any

from kafka.errors import KafkaError
from kafka.net.compat import KafkaNetClient
from kafka.net.manager import KafkaConnectionManager
from kafka.net.selector import NetworkSelector

from basketstream.broker.errors import BrokerError, UnreachableError, why_not_connected
from basketstream.broker.security import security_settings
from basketstream.options.connection import ConnectionOptions


def network_client(options: ConnectionOptions, **settings: Any) -> KafkaNetClient:
    """What the `kafka_client` setting calls. Secrets join here, because clients log their own settings."""
    settings |= security_settings(options) | {"proxy_url": options.client.get("proxy_url")}
    selector = NetworkSelector(**settings)
    return KafkaNetClient(selector, _Connections(options, selector, **settings))


class _Connections(KafkaConnectionManager):  # type: ignore[misc]
    def __init__(self, options: ConnectionOptions, selector: NetworkSelector, /, **settings: Any) -> None:
        super().__init__(selector, **settings)
        self._options = options
        self._selector = selector
        self._starting = True
        self._failure: BrokerError | None = None

    def bootstrap(self, timeout_ms: int, refresh: bool = True) -> None:
        try:
            self.run(self._reach_a_broker, timeout_ms)
        except BaseException as error:
            failure = self._failure or why_not_connected(error, self._options.bootstrap, self._options)
            self.close()
            self._selector.close()
            if isinstance(error, KafkaError | BrokerError):
                raise failure from None
            raise
        self._starting = False

    async def _reach_a_broker(self, timeout_ms: int) -> None:
        await self.wait_for(self.bootstrap_async(timeout_ms), timeout_ms)
        # From here on the client uses the addresses that the brokers advertise, which may not work.
        brokers = self.cluster.brokers()[:3]
        for broker in brokers:
            self._failure = None
            try:
                await self.wait_for(self.get_connection(broker.node_id).init_future, timeout_ms)
                return
            except KafkaError as error:
                self._note(error, broker.node_id)
        raise self._failure or UnreachableError()

    def get_connection(self, node_id: Any, *args: Any, **kwargs: Any) -> Any:
        if not self._starting:
            return super().get_connection(node_id, *args, **kwargs)
        if self._failure and not isinstance(self._failure, UnreachableError):
            raise self._failure  # a wrong password is not worth a second try
        connection = super().get_connection(node_id, *args, **kwargs)
        connection.close_future.add_errback(lambda error: self._note(error, node_id))
        return connection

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

    def _note(self, error: BaseException, node_id: Any) -> None:
        if self._starting and (node := self.cluster.broker_metadata(node_id)):
            address = f"{node.host}:{node.port}"
            if not self.cluster.is_bootstrap(node_id):
                address += f", the address that {self._options.bootstrap} gives in advertised.listeners"
            if self._failure is None or isinstance(self._failure, UnreachableError):
                self._failure = why_not_connected(error, address, self._options)
