import logging
import socket
import threading
from contextlib import closing

import pytest
import trustme
from cryptography.hazmat.primitives import serialization

from basketstream.broker import BrokerError, MissingTopicError, UnreachableError, clients
from basketstream.broker.reading import read_to_end
from basketstream.broker.topics import partitions_of
from basketstream.errors import OptionError
from basketstream.options.connection import ConnectionOptions
from tests.broker import free_port

QUICK = {"bootstrap_timeout_ms": 700}


def login(broker, **changes):
    given = {"sasl_mechanism": "PLAIN", "sasl_username": broker.username, "sasl_password": broker.password}
    return ConnectionOptions(**{"bootstrap": broker.sasl, "tls_ca": broker.ca} | given | changes)


def round_trip(broker, options):
    topic = broker.create_topic()
    with closing(clients.producer(options)) as producer:
        producer.send(topic, b"private basket").get(30)
    with closing(clients.admin(options)) as admin, closing(clients.consumer(options)) as consumer:
        batches = read_to_end(admin, consumer, partitions_of(admin, topic))
        assert [record.value for batch in batches for record in batch] == [b"private basket"]


def test_tls(broker):
    round_trip(broker, ConnectionOptions(bootstrap=broker.tls, tls_ca=broker.ca))


def test_mutual_tls(broker):
    files = {"tls_ca": broker.ca, "tls_cert": broker.client_cert, "tls_key": broker.client_key}
    round_trip(broker, ConnectionOptions(bootstrap=broker.mutual_tls, **files))


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-256", "scram-sha-512"])
def test_sasl_over_tls_logs_no_secret_and_no_record(broker, mechanism, caplog):
    caplog.set_level(logging.DEBUG)
    options = login(broker, sasl_mechanism=mechanism)
    round_trip(broker, options)
    assert broker.password not in caplog.text + repr(options) + options.model_dump_json()
    assert "private basket" not in caplog.text


def test_password_file_as_an_editor_saves_it(broker, tmp_path):
    file = tmp_path / "password"
    file.write_bytes(f"\ufeff{broker.password}\r\n".encode())
    round_trip(broker, login(broker, sasl_password=None, sasl_password_file=file))


@pytest.mark.parametrize("make", [clients.admin, clients.consumer, clients.producer])
@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-256"])
def test_wrong_password_is_named_and_leaves_no_thread(broker, make, mechanism):
    threads = set(threading.enumerate())
    with pytest.raises(BrokerError, match="refused the user name or password of 'analyst'") as raised:
        make(login(broker, sasl_mechanism=mechanism, sasl_password="not-this-one"))
    assert not isinstance(raised.value, UnreachableError)
    assert "not-this-one" not in str(raised.value)
    assert set(threading.enumerate()) <= threads


def test_untrusted_certificate_is_named(broker, tmp_path):
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.pem")
    for trust in ({"tls": True}, {"tls_ca": tmp_path / "other.pem"}):
        with pytest.raises(BrokerError, match=r"certificate is not trusted.*tls_ca"):
            clients.admin(ConnectionOptions(bootstrap=broker.tls, **trust))


def test_certificate_for_another_host_is_named(broker):
    by_name = broker.tls.replace("127.0.0.1", "localhost")
    with pytest.raises(BrokerError, match="certificate is for another host"):
        clients.admin(ConnectionOptions(bootstrap=by_name, tls_ca=broker.ca))


@pytest.mark.parametrize(
    ("listener", "trusts", "cause"),
    [
        ("mutual_tls", True, "client certificate"),
        ("tls", False, r"may require TLS"),
        ("sasl", True, r"may require .*SASL"),
        ("bootstrap", True, "turn tls off"),
    ],
)
def test_wrong_kind_of_port_is_named(broker, listener, trusts, cause):
    trust = {"tls_ca": broker.ca} if trusts else {}
    options = ConnectionOptions(
        bootstrap=getattr(broker, listener), client={"bootstrap_timeout_ms": 1500}, **trust
    )
    with pytest.raises(BrokerError, match=cause):
        clients.admin(options)


def test_login_at_a_port_without_sasl_is_named(broker):
    with pytest.raises(BrokerError, match="does not use SASL"):
        clients.admin(login(broker, bootstrap=broker.tls))


def test_wrong_advertised_address_is_named(broker):
    with pytest.raises(UnreachableError, match=f"that {broker.astray} gives in advertised.listeners"):
        clients.producer(ConnectionOptions(bootstrap=broker.astray, client={"bootstrap_timeout_ms": 1500}))


def test_encrypted_key_needs_its_password(broker, tmp_path):
    key = serialization.load_pem_private_key(broker.client_key.read_bytes(), None)
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    (tmp_path / "key").write_bytes(key.private_bytes(*form, serialization.BestAvailableEncryption(b"sesame")))
    files = {"tls_ca": broker.ca, "tls_cert": broker.client_cert, "tls_key": tmp_path / "key"}
    clients.admin(ConnectionOptions(bootstrap=broker.mutual_tls, tls_key_password="sesame", **files)).close()
    with pytest.raises(OptionError, match="tls_key_password"):
        clients.admin(ConnectionOptions(bootstrap=broker.mutual_tls, **files))


def test_closed_port_is_named():
    address = f"127.0.0.1:{free_port()}"
    with pytest.raises(UnreachableError, match=f"{address}: the connection was refused"):
        clients.consumer(ConnectionOptions(bootstrap=address, client=QUICK))


@pytest.mark.parametrize("tls", [False, True])
def test_silent_server_does_not_hang_the_client(tls):
    with socket.create_server(("127.0.0.1", 0)) as server:
        options = ConnectionOptions(bootstrap=f"127.0.0.1:{server.getsockname()[1]}", tls=tls, client=QUICK)
        with pytest.raises(UnreachableError, match="did not answer in time"):
            clients.producer(options)


def test_one_dead_address_among_several_does_no_harm(broker):
    round_trip(broker, ConnectionOptions(bootstrap=f"127.0.0.1:{free_port()}, {broker.bootstrap}"))


@pytest.mark.parametrize("tls", [False, True])
def test_addresses_that_accept_and_never_answer_are_passed_over(broker, tls):
    with socket.create_server(("127.0.0.1", 0)) as server:
        addresses = [f"127.0.0.1:{server.getsockname()[1]}"] * 2 + [broker.tls if tls else broker.bootstrap]
        options = ConnectionOptions(bootstrap=addresses, **{"tls_ca": broker.ca} if tls else {})
        round_trip(broker, options)  # three clients, each of which tries the addresses in an order of its own


def test_one_address_that_refuses_the_client_does_no_harm(broker):
    by_name = broker.tls.replace("127.0.0.1", "localhost")
    round_trip(broker, ConnectionOptions(bootstrap=[by_name, by_name, broker.tls], tls_ca=broker.ca))


def test_missing_topic_is_named(broker):
    with closing(broker.admin()) as admin, pytest.raises(MissingTopicError, match="topic nowhere does not"):
        partitions_of(admin, "nowhere")


def test_settings_reach_the_clients_that_know_them(broker):
    options = ConnectionOptions(bootstrap=broker.bootstrap, client=["linger.ms=7", "client_rack=east"])
    with closing(clients.producer(options)) as producer, closing(clients.consumer(options)) as consumer:
        assert (producer.config["linger_ms"], consumer.config["client_rack"]) == (7, "east")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"client": "acks=1"}, "acks cannot be changed"),
        ({"client": {"isolation.level": "read_uncommitted"}}, "exactly-once"),
        ({"client": "sasl_plain_password=hunter2"}, "through the sasl options"),
        ({"client": "hunter2"}, "KEY=VALUE"),
        ({"client": "lingr_ms=1"}, "did you mean 'linger_ms'"),
        ({"client": "linger_ms=soon"}, "whole number"),
        ({"client": "selector=x"}, "cannot be changed"),
        ({"bootstrap": "kafka://me:hunter2@host:1"}, "HOST:PORT"),
        ({"bootstrap": "9092"}, "HOST:PORT"),
        ({"name": "my rules"}, "letters, digits"),
        ({"sasl_password": "hunter2"}, "needs sasl_mechanism and sasl_username"),
        ({"tls_key": "key.pem"}, "needs tls_cert"),
        ({"tls_ca": "absent.pem"}, "tls_ca: cannot read absent.pem: No such file"),
        ({"tls_ca": __file__}, "holds no PEM certificate"),
        ({"tls_cert": __file__}, "must be a PEM certificate and its key"),
    ],
)
def test_wrong_options_are_refused_without_echoing_secrets(given, message):
    with pytest.raises(OptionError, match=message) as raised:
        clients.admin(ConnectionOptions.checked(**{"bootstrap": f"127.0.0.1:{free_port()}"} | given))
    assert "hunter2" not in str(raised.value)


def test_password_is_encrypted_unless_tls_is_turned_off():
    given = {"sasl_mechanism": "PLAIN", "sasl_username": "a", "sasl_password": "b"}
    assert ConnectionOptions(**given).encrypted
    assert not ConnectionOptions(**given, tls=False).encrypted
