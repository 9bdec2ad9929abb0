"""What the trials share. TRIAL_* variables set their sizes."""

import os
import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from threading import Event

import httpx

from tests import parts
from tests.service.shops import click, logged, search

SHOPPERS = [f"u{n}" for n in range(500)]


def size(name, default):
    return int(os.environ.get(f"TRIAL_{name}", default))


def status(pid):
    """Linux's account of a process, or nothing once it has gone."""
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    except OSError:
        return {}
    return {name: values.split() for name, values in (line.split(":", 1) for line in lines)}


def kilobytes(pid, name):
    return int(status(pid)[name][0])


def living_in_group(leader):
    found = (status(path.name) for path in Path("/proc").glob("[0-9]*"))
    return [
        int(it["Pid"][0])
        for it in found
        if it and it["NSpgid"][-1] == str(leader) and it["State"][0] != "Z"
    ]


class Load:
    """Clients that ask for cards, and send each batch of events until it is acknowledged."""

    def __init__(self, service, item_ids, shoppers=SHOPPERS, clients=3, pause=0.01, name=""):
        self.service, self.item_ids, self.name = service, list(item_ids), name
        self.clients, self.shoppers, self.pause = clients, shoppers, pause
        self.acknowledged, self.retries, self.releases = [], [], set()
        self._done = Event()

    def __enter__(self):
        self._pool = ThreadPoolExecutor(self.clients)
        self._running = [self._pool.submit(self._client, n) for n in range(self.clients)]
        return self

    def __exit__(self, *_):
        self._done.set()
        self._pool.shutdown()
        for client in self._running:
            client.result()

    def _client(self, seed):
        rng, numbers = random.Random(seed), count()
        with self.service.client(parts.API_KEY) as http:
            while not self._done.wait(self.pause):
                events = [
                    self._event(rng, f"{self.name}{seed}-{next(numbers)}")
                    for _ in range(rng.randint(1, 9))
                ]
                self._post(http, "events", {"events": events})
                self.acknowledged += [event["event_id"] for event in events]
                card = self._post(http, "suggestions", {"user_id": events[0]["user_id"]})
                self.releases.add(card["release"])

    def _event(self, rng, event_id):
        shopper = rng.choice(self.shoppers)
        if rng.random() < 0.2:
            return search(
                shopper, rng.choice(["hat", "scarf", "camera", "tent"]), event_id=event_id
            )
        return click(shopper, rng.choice(self.item_ids), event_id=event_id)

    def _post(self, http, path, body):
        def attempt():
            try:
                reply = http.post(f"/v1/{path}", json=body)
            except httpx.TransportError as error:
                self.retries.append(type(error).__name__)
            else:
                if reply.status_code != 503:
                    return reply.raise_for_status().json()
                self.retries.append("503")
            return time.sleep(0.05)

        return parts.eventually(attempt, 180)

    def wait_for(self, more_events):
        goal = len(self.acknowledged) + more_events
        parts.eventually(lambda: len(self.acknowledged) >= goal, 300)

    def assert_logged_once(self):
        """Call it after the service's last drain."""
        rows = logged(self.service.home)
        assert self.acknowledged and rows["event_id"].is_unique().all()
        assert sorted(rows.remove(action="card")["event_id"]) == sorted(self.acknowledged)


class Trainer(parts.Process):
    def __init__(self, home, *options, under=()):
        self.log = home.parent / f"trainer-{time.monotonic_ns()}.log"
        with self.log.open("w") as log:
            command = [*under, *parts.COMMAND, "train", "--home", home, *options]
            self.process = subprocess.Popen(command, start_new_session=True, stdout=log, stderr=log)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def reach(self, check):
        parts.eventually(lambda: check() or self.process.poll() is not None, 900)
        assert self.process.poll() is None, self.log.read_text()

    def outcome(self):
        """Its exit status, and what it said."""
        status, said = self.process.wait(900), self.log.read_text()
        assert "Traceback" not in said, said
        return status, said

    def finish(self):
        """A release that the comparison rejects is an orderly end too."""
        status, said = self.outcome()
        assert status == 0 or "stays inactive" in said, said
