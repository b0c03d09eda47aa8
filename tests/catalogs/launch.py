"""Starts the catalogs' servers, each on a free loopback port."""

import contextlib
import os
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

BUILD = Path(__file__).parents[2] / "build" / "out" / "catalogs"
SQL = BUILD / "sql" / "bin"
TOKEN, DLF_SECRET, PASSWORD = "b3arer-s3cr3t", "dlf-s3cr3t", "p4ss s3cr3t'@&"
START_SECONDS = 300


def jars(*names):
    return [f"{BUILD / name}/lib/*" for name in names]


class JavaServer:
    """A program under servers/, which prints its address and ends with its input."""

    def __init__(self, name, main, *arguments, more_jars=()):
        classes = os.pathsep.join([str(BUILD / name / "classes"), *jars(name, *more_jars)])
        command = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", classes, main, *arguments]
        environment = os.environ | {"LC_ALL": "C.UTF-8", "AWS_EC2_METADATA_DISABLED": "true"}
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, encoding="utf-8", env=environment)
        self.uri = next((line.strip() for line in self.process.stdout if "://127.0.0.1:" in line), None)
        assert self.uri, f"{main} did not start; run `make test-catalogs`"

    def tell(self, command):
        print(command, file=self.process.stdin, flush=True)
        assert next(line for line in self.process.stdout if line.startswith("#")) == "#ok\n"

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.communicate(timeout=START_SECONDS)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


@contextlib.contextmanager
def serving(command, ready, stop=signal.SIGTERM, **settings):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **settings) as process:
        try:
            deadline = time.monotonic() + START_SECONDS
            while not ready():
                assert process.poll() is None and time.monotonic() < deadline, f"{command[0]} did not start"
                time.sleep(0.2)
            yield
        finally:
            process.send_signal(stop)


@contextlib.contextmanager
def postgresql():
    """Yields the JDBC URL."""
    account = {"user": "nobody"} if os.geteuid() == 0 else {}  # it refuses to run as root
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o777)
        Path(directory, "password").write_text(PASSWORD)
        setup = [SQL / "initdb", "-D", "data", "-U", "paimon", "-A", "scram-sha-256", "--pwfile=password", "--no-sync"]
        subprocess.run([*setup, "-E", "UTF8"], cwd=directory, check=True, stdout=subprocess.DEVNULL, **account)
        address = ["-h", "127.0.0.1", "-p", str(port := free_port())]
        with serving(
            [SQL / "postgres", "-D", "data", *address, "-k", "", "-F"],
            lambda: subprocess.run([SQL / "pg_isready", "-q", *address]).returncode == 0,
            stop=signal.SIGINT,  # on SIGTERM it would wait for the clients that outlive it
            cwd=directory,
            **account,
        ):
            yield f"jdbc:postgresql://127.0.0.1:{port}/postgres"


@contextlib.contextmanager
def mysql():
    """Yields the JDBC URL."""
    with tempfile.TemporaryDirectory() as directory:
        quoted = PASSWORD.replace("'", "''")
        (setup := Path(directory, "setup.sql")).write_text(
            "CREATE DATABASE paimon CHARACTER SET utf8mb3;\n"
            f"CREATE USER paimon IDENTIFIED BY '{quoted}';\n"
            "GRANT ALL ON paimon.* TO paimon;\n"
        )
        server = [SQL / "mysqld", "--no-defaults", f"--datadir={directory}/data", "--performance-schema=OFF"]
        server += ["--skip-log-bin", "--innodb-flush-log-at-trx-commit=0", *(["--user=root"] * (os.geteuid() == 0))]
        subprocess.run([*server, "--initialize-insecure", f"--init-file={setup}"], check=True, capture_output=True)
        port = free_port()

        def listening():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        address = ["--bind-address=127.0.0.1", f"--port={port}", f"--socket={directory}/socket", "--mysqlx=OFF"]
        with serving([*server, *address], listening):
            yield f"jdbc:mysql://127.0.0.1:{port}/paimon"
