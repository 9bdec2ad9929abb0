"""What the service's tests share: a service that starts in an instant, events, and releases."""

import shutil
from datetime import UTC, datetime, timedelta
from threading import Thread

import httpx
import polars as pl
import uvicorn

from maywant.models.controls.identities import Identities
from maywant.models.migrations import open_home
from maywant.models.releases.manifest import MANIFEST, Manifest
from maywant.models.settings import Settings
from maywant.models.storage.event_log import ROWS, EventLog
from maywant.models.storage.home import Home
from maywant.models.storage.registry import RegisteredRelease
from maywant.service.app import create_app
from tests import parts
from tests.parts import eventually

HAT, SCARF, CAMERA = "sku-10001-1", "sku-10002-1", "sku-10005-1"


class Service(parts.Service):
    def post(self, path, **body):
        """A busy machine can make Redis late. An answer that says so is asked for again."""

        def answer():
            reply = super(Service, self).post(path, **body) or {}
            return not reply.get("degraded") and [reply]

        return eventually(answer, 5)[0]

    def client(self, key=None):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        # There is no TLS here, and loading certificates takes longer than most tests.
        options = {"verify": False, "trust_env": False, "timeout": 30}
        return httpx.Client(base_url=self.url, headers=headers, **options)

    def send(self, *events):
        return self.post("events", events=list(events))

    def delete(self, path):
        reply = self.admin.delete(f"/v1/{path}")
        assert reply.is_success, reply.text

    def ready(self):
        return self.http.get("/readyz").json()

    def knows(self, user_id, **body):
        return self.post("recommendations", user_id=user_id, **body)["source"] == "personal"

    def answers(self, user_id, **body):
        """From all three flows, without what differs between two equal requests."""
        body |= {"user_id": user_id}
        card = self.post("suggestions", k=8, **body)
        return [
            card | {"request_id": None},
            self.post("recommendations", **body),
            self.post("recommendations", query="hat", **body),
            self.post("cvr", item_ids=[HAT, CAMERA], **body),
        ]


class Worker(Service):
    """The same app, store and chores on a thread here. Two on one home are two workers."""

    def __init__(self, home, **settings):
        keys = {"api_key": parts.API_KEY, "admin_key": parts.ADMIN_KEY}
        self.home, self.settings = home, Settings(**keys | {"drain_seconds": 0.1} | settings)

    def start(self):
        self.app, port = (
            create_app(open_home(self.home, self.settings), self.settings),
            parts.free_port(),
        )
        self.server = uvicorn.Server(
            uvicorn.Config(self.app, port=port, log_config=None, ws="none")
        )
        self.thread = Thread(target=self.server.run, daemon=True)
        self.thread.start()
        eventually(lambda: self.server.started or not self.thread.is_alive())
        assert self.server.started
        self.url, self.components = f"http://127.0.0.1:{port}", self.app.state.components
        self.http, self.admin = self.client(parts.API_KEY), self.client(parts.ADMIN_KEY)
        return self

    def stop(self):
        self.server.should_exit = True
        self.thread.join()


def moment(**offset):
    return (datetime.now(UTC) + timedelta(**offset)).isoformat()


def click(user_id, item_id=HAT, **more):
    return {"user_id": user_id, "action": "click", "item_id": item_id, **more}


def search(user_id, query, **more):
    return {"user_id": user_id, "action": "search", "query": query, **more}


def logged(home, **equal):
    with EventLog(Home(home)).reading() as rows:
        return rows.filter(True, **equal).collect()


def in_log(home, count=1, **equal):
    """The log's matching rows, once there are so many."""
    eventually(lambda: len(logged(home, **equal)) >= count)
    return logged(home, **equal)


def log_rows(*rows):
    return pl.DataFrame(list(rows), schema=ROWS)


def add_release(path, *, activate=True, **changes):
    """A copy of the first release under another id, as if a training had just ended."""
    home = Home(path)
    registry = home.registry()
    draft = shutil.copytree(home.release_folder(registry.releases[0].id), path / "draft")
    changes = {"parent": registry.releases[-1].id} | changes
    release = Manifest.read(draft / MANIFEST).model_copy(update=changes).seal(draft)
    draft.rename(home.release_folder(release))
    with home.editing_registry() as registry:
        registry.releases.append(
            RegisteredRelease(id=release, trained_at=datetime.now(UTC), verdict="a copy")
        )
        if activate:
            registry.activate(release)
    return release


def files_holding(folder, text):
    return [p.name for p in folder.rglob("*") if p.is_file() and text.encode() in p.read_bytes()]


def redis_bytes(client):
    """Every key and value."""
    read = {
        b"string": lambda key: [client.get(key) or b""],
        b"zset": lambda key: client.zrange(key, 0, -1),
        b"set": client.smembers,
        b"hash": client.hvals,
        b"none": lambda key: [],
    }
    return b"".join(key + b"".join(read[client.type(key)](key)) for key in client.keys("*"))


def deletions(times):
    """From shoppers' keys to when they were deleted."""
    return pl.DataFrame(list(times.items()), Identities().deletions.schema, orient="row")
