"""Proxies in front of the servers, which record requests, answer in their place or lose replies."""

import json
import select
import socket
import socketserver
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from s3_server import send


class Request(NamedTuple):
    method: str
    path: str
    headers: dict
    body: bytes


def reply(status, body=None, **headers):
    return status, list(headers.items()), json.dumps(body).encode()


class Gateway(ThreadingHTTPServer):
    """A rule takes a function that relays the request, and returns a reply, or None to drop the connection."""

    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), Handler)
        self.upstream, self.uri = upstream, f"http://127.0.0.1:{self.server_port}"
        self.requests, self.rules = [], []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def on(self, ending, rule, times=1):
        self.rules += [(ending, rule)] * times

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle_request(self):
        gateway, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        gateway.requests.append(Request(self.command, self.path, dict(self.headers), body))

        def relay():
            return send(int(gateway.upstream.rpartition(":")[2]), self.command, self.path, body, dict(self.headers))

        found = next((entry for entry in gateway.rules if self.path.partition("?")[0].endswith(entry[0])), None)
        if found:
            gateway.rules.remove(found)
        if (answer := found[1](relay) if found else relay()) is None:
            self.close_connection = True
            return
        status, headers, content = answer
        self.send_response_only(status)
        for name, value in [
            *(h for h in headers if h[0].lower() != "content-length"),
            ("Content-Length", len(content)),
        ]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_DELETE = handle_request


class Cutter(socketserver.ThreadingTCPServer):
    """Relays connections, but hangs up in place of the reply to a request that holds some bytes."""

    daemon_threads = True

    def __init__(self, upstream, marker):
        super().__init__(("127.0.0.1", 0), None)
        address, _, port = upstream.rpartition(":")
        self.port, self.marker, self.uri = int(port), marker, f"{address}:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def finish_request(self, client, address):
        with socket.create_connection(("127.0.0.1", self.port)) as server:
            sent = b""
            while True:
                source = select.select([client, server], [], [])[0][0]
                if not (data := source.recv(1 << 16)) or (source is server and self.marker in sent):
                    return
                sent += data if source is client else b""
                (server if source is client else client).sendall(data)

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()
