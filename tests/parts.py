"""Starts and stops the real processes that tests talk to. All of them bind loopback."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

import httpx
import pytest
import redis

API_KEY, ADMIN_KEY = "test-api-key", "test-admin-key"
COMMAND = [sys.executable, "-m", "maywant"]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(check, seconds=30):
    """The first true result of `check`."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.03)
    return result


def maywant(*arguments, succeeds=True, **settings):
    """Run a command to its end, with settings as MAYWANT_* variables."""
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], env=environment(settings), capture_output=True, text=True
    )
    assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
    assert "Traceback" not in done.stderr and "FutureWarning" not in done.stderr, done.stderr
    return done


def environment(settings):
    return os.environ | {f"MAYWANT_{name.upper()}": str(value) for name, value in settings.items()}


class Process:
    """It leads its own process group, so that stopping it leaves no worker behind."""

    def start(self):
        self.process = subprocess.Popen(self.command, start_new_session=True, **self.options)
        eventually(self._is_up_or_dead, 60)
        assert self.process.poll() is None, f"{self.command} ended at its start"
        return self

    def _is_up_or_dead(self):
        with suppress(httpx.TransportError, redis.RedisError):
            return self.process.poll() is not None or self.is_up()

    def stop(self):
        self.process.send_signal(signal.SIGCONT)
        self.process.terminate()
        try:
            self.process.wait(40)
        finally:
            self.kill()

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()


class Redis(Process):
    def __init__(self, folder, *options):
        if not (program := shutil.which("redis-server") or shutil.which("valkey-server")):
            pytest.skip("redis-server is not installed, so the Redis store is not tested")
        folder.mkdir(parents=True, exist_ok=True)
        port = free_port()
        self.url = f"redis://127.0.0.1:{port}"
        self.client = redis.Redis.from_url(self.url, retry=None)
        self.command = [program, "--bind", "127.0.0.1", "--port", str(port), "--save", "", *options]
        self.options = {"cwd": folder, "stdout": subprocess.DEVNULL}

    def is_up(self):
        return self.client.ping()


class Service(Process):
    """`maywant serve`. `http` and `admin` are clients with each key."""

    def __init__(self, home, *options, **settings):
        port = free_port()
        self.home, self.url = home, f"http://127.0.0.1:{port}"
        self.log = home.parent / f"service-{port}.log"
        self.command = [*COMMAND, "serve", "--home", str(home), "--port", str(port), *options]
        self.settings = {
            "api_key": API_KEY,
            "admin_key": ADMIN_KEY,
            "drain_seconds": 0.2,
        } | settings

    def start(self):
        self.http, self.admin = self.client(API_KEY), self.client(ADMIN_KEY)
        with self.log.open("ab") as log:
            self.options = {"env": self.variables(), "stdout": log, "stderr": log}
            return super().start()

    def variables(self):
        return environment(self.settings)

    def client(self, key=None):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return httpx.Client(base_url=self.url, headers=headers, timeout=30, trust_env=False)

    def is_up(self):
        return self.http.get("/readyz").is_success

    def post(self, path, **body):
        """The reply of /v1/PATH, which must succeed."""
        reply = self.admin.post(f"/v1/{path}", json=body)
        assert reply.is_success, reply.text
        return reply.json() if reply.content else None

    def put(self, path, **body):
        reply = self.admin.put(f"/v1/{path}", json=body)
        assert reply.is_success, reply.text

    def queries(self, **body):
        return [it["query"] for it in self.post("suggestions", **body)["suggestions"]]

    def item_ids(self, **body):
        return [it["item_id"] for it in self.post("recommendations", **body)["items"]]
