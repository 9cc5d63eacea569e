"""A stand-in for a Schema Registry, on 127.0.0.1."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO

import fastavro


class MockRegistry(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.entries = {}
        self.requests = []  # (path, Authorization header)
        self.fault = None  # (status, body) for every answer, or "hang up"
        self.knows_guids = True

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def register(self, schema, **entry):
        """Returns the frame of the schema's events. A schema that is not text is Avro or JSON Schema."""
        number = len(self.entries) + 1
        text = schema if isinstance(schema, str) else json.dumps(schema)
        self.entries[f"/schemas/ids/{number}"] = {"schema": text, **entry}
        return b"\0" + number.to_bytes(4)


def avro(schema, event):
    body = BytesIO()
    fastavro.schemaless_writer(body, schema, event)
    return body.getvalue()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        registry = self.server
        fault = registry.fault
        registry.requests.append((self.path, self.headers["Authorization"]))
        if fault == "hang up":
            return
        entry = registry.entries.get(self.path.partition("?")[0])
        missing = 404, '{"error_code": 40403, "message": "Schema not found"}'
        if "/guids/" in self.path and not registry.knows_guids:
            missing = 404, '{"error_code": 0}'
        status, body = fault or ((200, json.dumps(entry)) if entry else missing)
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
