"""Logins with tokens. tests/trials/oauth.py takes a daemon through several expiries."""

import logging
import os
import time
from base64 import urlsafe_b64decode
from contextlib import closing
from types import SimpleNamespace

import pytest

from basketstream.broker import BrokerError, UnreachableError, clients, tokens
from basketstream.broker.tokens import current_token
from basketstream.errors import OptionError
from basketstream.options.connection import ConnectionOptions
from tests.broker import wait_until
from tests.broker.test_clients import round_trip
from tests.broker.token_server import TokenServer


@pytest.fixture
def server(broker):
    with TokenServer(broker) as server:
        yield server


def login(server, **changes):
    return ConnectionOptions(**server.login | {"sasl_password": server.secret} | changes)


def test_all_clients_share_one_token_and_no_secret_is_logged(broker, server, caplog):
    caplog.set_level(logging.DEBUG)
    options = login(server, oauth_extensions="logicalCluster=lkc-1, identityPoolId=pool-2")
    round_trip(broker, options)
    (token,) = server.issued
    assert token not in caplog.text and "s3cret" not in caplog.text + repr(options)


def test_a_connection_outlives_its_token(broker, server):
    server.life, topic = 2, broker.create_topic()
    with closing(clients.producer(login(server))) as producer:
        expiry, offsets = time.time() + server.life, []

        def sends_after_the_expiry():
            offsets.append(producer.send(topic, b"basket").get(30).offset)
            return time.time() > expiry + 0.2

        wait_until(sends_after_the_expiry)
    assert offsets == list(range(len(offsets))) and len(server.issued) > 1


def test_the_old_token_serves_while_the_server_fails_but_not_to_its_end(server, monkeypatch):
    def token_at(share_of_life):
        monkeypatch.setattr(tokens, "time", SimpleNamespace(time=lambda: share_of_life * server.life))
        return current_token(login(server))

    first, server.answer = token_at(0), (503, {})
    assert token_at(0.8) == first
    with pytest.raises(UnreachableError, match="answered 503"):
        token_at(0.96)
    server.answer = None
    assert token_at(0.96) != first


@pytest.mark.parametrize(
    ("change", "answer", "kind", "message"),
    [
        ({"sasl_password": "s3cret, mistyped"}, None, BrokerError, "answered 401; check"),
        ({"oauth_scope": "mail"}, None, BrokerError, "refused the token of 'till:reader'"),
        ({}, (429, {}), UnreachableError, "answered 429"),
        ({}, (200, ["s3cret"]), UnreachableError, "no usable access_token"),
        ({}, (200, {"access_token": "s3cret", "expires_in": "soon"}), UnreachableError, "no usable"),
    ],
)
def test_a_failure_names_its_cause_and_no_secret(server, change, answer, kind, message):
    server.answer = answer
    with pytest.raises(BrokerError, match=message) as raised:
        clients.admin(login(server, **change))
    assert raised.type is kind and "s3cret" not in str(raised.value)


def test_the_secret_goes_to_no_untrusted_server(broker, server):
    with pytest.raises(BrokerError, match="certificate verify failed"):
        clients.admin(login(server, tls_ca=broker.ca))
    assert not server.issued


OAUTH = {"sasl_mechanism": "oauthbearer", "sasl_username": "a", "sasl_password": "b"}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (OAUTH, "also needs oauth_token_url"),
        (OAUTH | {"oauth_token_url": "http://login.example/token"}, "must be https"),
        (OAUTH | {"oauth_token_url": "https://a:b@login.example/token"}, "no login"),
        ({"oauth_extensions": "cluster"}, "KEY=VALUE"),
        ({"oauth_scope": "kafka"}, "need the sasl_mechanism OAUTHBEARER"),
        ({"sasl_mechanism": "aws_msk_iam"}, "also needs aws_region"),
        (OAUTH | {"sasl_mechanism": "aws_msk_iam"}, "no user name or password"),
        ({"aws_region": "eu-west-1"}, "needs the sasl_mechanism AWS_MSK_IAM"),
    ],
)
def test_an_incomplete_login_is_refused(given, message):
    with pytest.raises(OptionError, match=message):
        ConnectionOptions.checked(**given)


def test_amazon_s_signer_makes_the_token(broker, monkeypatch, tmp_path, caplog):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, str(tmp_path / "none"))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    caplog.set_level(logging.DEBUG)
    options = ConnectionOptions(
        bootstrap=broker.sasl, tls_ca=broker.ca, sasl_mechanism="AWS_MSK_IAM", aws_region="eu-west-1"
    )
    with pytest.raises(BrokerError, match="AWS credentials: none were found"):
        clients.admin(options)

    for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN"):
        monkeypatch.setenv(f"AWS_{name}", f"made-up-{name}")
    with pytest.raises(BrokerError, match="refused the AWS credentials"):  # Apache Kafka knows no IAM
        clients.admin(options)
    signed = urlsafe_b64decode(current_token(options) + "==").decode()
    assert signed.startswith("https://kafka.eu-west-1.amazonaws.com/?Action=kafka-cluster%3AConnect")
    assert "made-up-ACCESS_KEY_ID" in signed and "X-Amz-Signature=" in signed
    assert "made-up" not in caplog.text
