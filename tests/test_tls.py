import shutil
import socket
import ssl
import subprocess
import threading
from contextlib import suppress

import pytest

from basketstream.tls import trusting

pytestmark = pytest.mark.skipif(not shutil.which("openssl"), reason="needs the openssl command")


@pytest.fixture
def connect(tmp_path, monkeypatch):
    """To a server whose certificate was made as most guides show, with Python 3.13's defaults."""
    create = ssl.create_default_context

    def strict(**settings):
        context = create(**settings)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", strict)
    key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    (tmp_path / "names").write_text("subjectAltName=DNS:kafka.example")
    for command in (
        f"req -x509 {key} -subj /CN=ca -keyout ca.key -out ca.pem",
        f"req -x509 {key} -subj /CN=other -keyout other.key -out other.pem",
        f"req {key} -subj /CN=kafka.example -keyout server.key -out server.csr",
        "x509 -req -in server.csr -CA ca.pem -CAkey ca.key -set_serial 1 -extfile names -out server.pem",
    ):
        subprocess.run(["openssl", *command.split()], cwd=tmp_path, check=True, capture_output=True)
    server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    server.load_cert_chain(tmp_path / "server.pem", tmp_path / "server.key")

    def answer(end):
        with suppress(OSError), server.wrap_socket(end, server_side=True) as wrapped:
            wrapped.recv(1)

    def connect(context, host="kafka.example"):
        near, far = socket.socketpair()
        threading.Thread(target=answer, args=[far], daemon=True).start()
        context.wrap_socket(near, server_hostname=host).close()

    return connect


def test_a_plain_authority_is_accepted_and_chain_and_host_are_still_checked(connect, tmp_path):
    with pytest.raises(ssl.SSLCertVerificationError):
        connect(ssl.create_default_context(cafile=tmp_path / "ca.pem"))
    connect(trusting(tmp_path / "ca.pem"))
    with pytest.raises(ssl.SSLCertVerificationError, match="unable to get local issuer"):
        connect(trusting(tmp_path / "other.pem"))
    with pytest.raises(ssl.SSLCertVerificationError, match="Hostname mismatch"):
        connect(trusting(tmp_path / "ca.pem"), "elsewhere.example")
