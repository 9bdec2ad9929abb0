"""PostgreSQL, an S3 server and Redis Sentinel, as real processes on loopback."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from itertools import count
from pathlib import Path

import httpx
import psutil
import psycopg
import pytest
import redis

from tests import parts

_numbers = count()


def program(name):
    if not (path := shutil.which(name)):
        pytest.skip(f"{name} is not installed, so a home on many machines is not tested")
    return path


class Postgres(parts.Process):
    def __init__(self):
        server, self.port = Path(program("postgres")).resolve(), parts.free_port()
        # It refuses to run as root, and nobody else can enter pytest's own folder.
        self._folder = tempfile.TemporaryDirectory()
        self.options = {"cwd": "/", "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        if os.geteuid() == 0:
            shutil.chown(self._folder.name, "nobody")
            self.options["user"] = "nobody"
        data = ["-D", self._folder.name]
        first = [server.with_name("initdb"), *data, "-U", "shop", "-E", "UTF8", "--no-sync"]
        subprocess.run(first, check=True, **self.options)
        self.command = [server, *data, "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]

    def url(self, database):
        return f"postgresql://shop:unsaid@127.0.0.1:{self.port}/{database}"

    def is_up(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self.url("postgres")):
            return True

    def new_database(self):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {(name := f'shop{next(_numbers)}')}")
        return self.url(name)

    def stop(self):
        self.process.send_signal(signal.SIGQUIT)  # SIGTERM would wait for every client to leave
        self.process.wait()

    def kill(self):
        """Each of its processes leads a group of its own."""
        family = psutil.Process(self.process.pid).children()
        super().kill()
        for child in family:
            with suppress(psutil.NoSuchProcess):
                child.kill()
        parts.eventually(lambda: all(_has_ended(it) for it in family))


def _has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


class Sentinel(parts.Redis):
    def __init__(self, folder, primary, password):
        super().__init__(folder)
        port = primary.url.rpartition(":")[2]
        lines = [f"monitor shop 127.0.0.1 {port} 1", "down-after-milliseconds shop 1000"]
        settings = [f"sentinel {it}" for it in (*lines, f"auth-pass shop {password}")]
        (folder / "sentinel.conf").write_text("\n".join([*settings, f"requirepass {password}"]))
        self.command = [self.command[0], "sentinel.conf", "--sentinel", *self.command[1:5]]
        self.client = redis.Redis.from_url(self.url, password=password, retry=None)


class S3(parts.Process):
    """SeaweedFS. `variables` lead a client to it, and to no other place for credentials."""

    def __init__(self, folder):
        folder.mkdir()
        roles = ("master", "volume", "filer", "s3")
        ports = {f"{it}.port{kind}": parts.free_port() for it in roles for kind in ("", ".grpc")}
        self._filer = f"http://127.0.0.1:{ports['filer.port']}"
        self.variables = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
            "AWS_ALLOW_HTTP": "true",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "shop",
            "AWS_SECRET_ACCESS_KEY": "unsaid",
        }
        credentials = [{"accessKey": "shop", "secretKey": "unsaid"}]
        user = {"name": "shop", "credentials": credentials, "actions": ["Admin", "Read", "Write"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [user]}))
        flags = ports | {
            "dir": folder,
            "ip": "127.0.0.1",
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 256,
            "volume.max": 16,
            "s3": "true",
            "s3.config": folder / "s3.json",
            "s3.port.iceberg": 0,
        }
        self.command = [program("weed"), "server", *(f"-{k}={v}" for k, v in flags.items())]
        self.options = {"cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}

    def is_up(self):
        """Once a file can be written, which also makes the bucket."""
        httpx.get(self.variables["AWS_ENDPOINT_URL"], trust_env=False)
        return httpx.put(f"{self._filer}/buckets/shop/up", content=b"1", trust_env=False).is_success

    def new_place(self):
        return f"s3://shop/homes/{next(_numbers)}"

    def stop(self):
        self.kill()  # its own shutdown takes ten seconds
