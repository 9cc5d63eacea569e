"""An OAuth 2.0 server on loopback, which grants client credentials the tokens that the test broker takes."""

import json
import ssl
import threading
import time
from base64 import b64decode, urlsafe_b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote_plus

import trustme


class TokenServer(ThreadingHTTPServer):
    """Use it in a `with`. Set `answer` to a status and a body, and it gives those in place of tokens."""

    client, secret = "till:reader", "s3cret +/:é"

    def __init__(self, broker, life=3600):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.life, self.issued, self.answer = life, [], None
        authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert("127.0.0.1").configure_cert(context)
        self.socket = context.wrap_socket(self.socket, server_side=True)
        authorities = broker.folder / f"ca-{self.server_port}-{time.time_ns()}.pem"
        authorities.write_bytes(broker.ca.read_bytes() + authority.cert_pem.bytes())
        self.login = {
            "bootstrap": broker.sasl,
            "tls_ca": authorities,
            "sasl_mechanism": "OAUTHBEARER",
            "sasl_username": self.client,
            "oauth_token_url": f"https://127.0.0.1:{self.server_port}/token",
            "oauth_scope": "kafka",
        }

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def grant(self, login, form):
        if login != [self.client, self.secret] or form["grant_type"] != "client_credentials":
            return 401, {"error": "invalid_client", "error_description": f"not {login}"}
        claims = {"sub": self.client, "scope": [form.get("scope", "")], "exp": time.time() + self.life}
        parts = (urlsafe_b64encode(json.dumps(part).encode()) for part in ({"alg": "none"}, claims))
        self.issued.append("".join(f"{part.decode().rstrip('=')}." for part in parts))
        return 200, {"access_token": self.issued[-1], "token_type": "Bearer", "expires_in": self.life}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        login = b64decode(self.headers["Authorization"].removeprefix("Basic ")).decode().split(":")
        status, body = self.server.answer or self.server.grant([*map(unquote_plus, login)], form)
        self.send_response(status)
        self.send_header("Content-Length", len(text := json.dumps(body).encode()))
        self.end_headers()
        self.wfile.write(text)

    def log_message(self, *_):
        pass
