"""An S3 server on the loopback interface: moto, behind a proxy that counts requests and injects faults."""

import contextlib
import http.client
import json
import random
import subprocess
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PYTHON = Path(__file__).parents[1] / "build" / "out" / "venv-s3" / "bin" / "python"
ACCESS_KEY, SECRET_KEY = "dummy-access", "dummy-s3cr3t"
BUCKET = "warehouse"
QUIET_SECONDS = 0.25
# The tests look at the files without signing. The library goes through the proxy, which checks the access key.
PUBLIC = {"Effect": "Allow", "Principal": "*", "Action": "s3:*", "Resource": f"arn:aws:s3:::{BUCKET}/*"}

# One request at a time: moto's conditional put is atomic only then. It ends when its input closes.
MOTO = """
import logging, os, sys, threading
from moto.server import create_backend_app
from werkzeug.serving import make_server
logging.disable()
server = make_server("127.0.0.1", 0, create_backend_app("s3"))
print(server.port, flush=True)
threading.Thread(target=lambda: (sys.stdin.read(), os._exit(0))).start()
server.serve_forever()
"""


@contextlib.contextmanager
def moto():
    """Yields the port of a server that has the bucket."""
    with subprocess.Popen([PYTHON, "-c", MOTO], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        port = int(process.stdout.readline())
        send(port, "PUT", f"/{BUCKET}")
        send(port, "PUT", f"/{BUCKET}?policy", json.dumps({"Version": "2012-10-17", "Statement": [PUBLIC]}))
        yield port


def send(port, method, target, body=None, headers=None):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request(method, target, body, headers or {})
        reply = connection.getresponse()
        return reply.status, reply.getheaders(), reply.read()


@dataclass(eq=False)
class Request:
    method: str
    target: str
    conditional: bool
    start: float


@dataclass
class Wave:
    end: float = 0


def sometimes(share, seed):
    """Faults for about that share of the requests. A timeout is the rarest, since it takes long."""
    draw = random.Random(seed)
    faults = ["503", "lost request", "lost reply"] * 4 + ["timeout"]
    return lambda request: draw.choice(faults) if draw.random() < share else None


def once(fault, matches):
    """A fault for the first request that matches."""
    pending = [fault]
    return lambda request: pending.pop() if pending and matches(request) else None


class Proxy(ThreadingHTTPServer):
    """`fault` is asked about each request, and gives None or one of the names that Handler knows."""

    request_queue_size = 256

    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), Handler)
        self.upstream, self.fault = upstream, lambda request: None
        self.waves, self.lock = None, threading.Lock()
        self.requests, self.faults, self.stopped = [], [], False
        self.options = {
            "endpoint_url": f"http://127.0.0.1:{self.server_port}",
            "access_key_id": ACCESS_KEY,
            "secret_access_key": SECRET_KEY,
            "region": "us-east-1",
        }
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.stopped = True
        self.shutdown()
        self.server_close()

    def handle_error(self, request, address):
        """A client that gives up on a request is no error here."""

    def round_trips(self, action):
        """Runs action. Returns its result, and how many waves of requests it sent.

        A wave's replies are held back until no request has arrived for a while, so the next wave needed them.
        """
        self.requests, self.waves = [], []
        result = action()
        waves, self.waves = self.waves, None
        return result, len(waves)

    def join_wave(self):
        with self.lock:
            if self.waves is None:
                return Wave()
            now = time.monotonic()
            if not self.waves or self.waves[-1].end <= now:
                self.waves.append(Wave())
            self.waves[-1].end = now + QUIET_SECONDS
            return self.waves[-1]

    def describe(self):
        """The requests, each with the second at which it began."""
        return "\n".join(f"{r.start - self.requests[0].start:.2f} {r.method} {r.target}" for r in self.requests)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        proxy = self.server
        request = Request(self.command, self.path, "If-None-Match" in self.headers, time.monotonic())
        proxy.requests.append(request)
        wave = proxy.join_wave()
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if fault := "lost request" if proxy.stopped else proxy.fault(request):
            proxy.faults.append(fault)
        reply = self.answer(fault, body)
        while (wait := wave.end - time.monotonic()) > 0:
            time.sleep(wait)
        if reply is None:
            self.close_connection = True
            return
        status, headers, content = reply
        self.send_response_only(status)
        for name, value in headers:
            if name.lower() not in ("connection", "content-length", "transfer-encoding"):
                self.send_header(name, value)
        self.send_header("Content-Length", len(content))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_PUT = do_POST = do_DELETE = relay

    def answer(self, fault, body):
        if f"Credential={ACCESS_KEY}/" not in self.headers.get("Authorization", ""):  # moto takes any
            return refusal(403, "InvalidAccessKeyId")
        if fault in ("503", "409"):
            return refusal(int(fault), "SlowDown" if fault == "503" else "ConditionalRequestConflict")
        if fault == "lost request":
            return None
        if fault == "no conditions":
            del self.headers["If-None-Match"]
        if fault == "no conditions" or "X-Amz-Security-Token" in self.headers:
            del self.headers["Authorization"], self.headers["X-Amz-Security-Token"]  # A real server would check them.
        reply = send(self.server.upstream, self.command, self.path, body, dict(self.headers))
        if fault == "timeout":
            self.rfile.read()  # until the client hangs up
        return None if fault in ("timeout", "lost reply") else reply


def refusal(status, code):
    return status, [], f"<Error><Code>{code}</Code><Message>{code}</Message></Error>".encode()
