"""One contract, on both stores."""

import random
import sqlite3
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

import numpy as np
import pytest

from maywant.models.core.errors import HomeError, StoreError
from maywant.models.settings import Settings
from maywant.models.signals.activity import MEMORY, PACKED, PACKED_HISTORY, stamp, time_of
from maywant.models.storage.home import Home
from maywant.service.store import embedded, open_store, redis_store
from maywant.service.store.interface import MOST_EVENTS, PAGE, Batch, Bounds, State, records
from tests.parts import eventually

NOW = 1_800_000_000_000_000
ADA, BOB = 7, 2**64 - 1
ROOMY = Bounds(NOW, 0, 10**6)


@pytest.fixture
def opened(tmp_path, on_store):
    return lambda: closing(open_store(Home(tmp_path), Settings(**on_store)))


@pytest.fixture
def store(opened):
    with opened() as store:
        yield store


def events(*times):
    return np.array([(stamp(time, 0, 0), 1, 0) for time in times], PACKED).tobytes()


def batch(*ids, histories=None, data=b"row", size=1):
    return Batch(ids, histories or {}, data, data, size)


def history(store, *shoppers):
    return np.frombuffer(b"".join(store.histories(shoppers, patient=True)), PACKED_HISTORY)


def test_an_append_writes_history_feed_and_journal_at_one_position(store):
    store.append(Batch([], {ADA: events(1, 2), BOB: events(3)}, b"feed", b"journal", 3), ROOMY)
    assert store.feed(0) == [(NOW, b"feed")]
    assert store.journal(0) == [(NOW, b"journal")]
    assert time_of(history(store, ADA)).tolist() == [1, 2]
    assert history(store, ADA, BOB, 99)["position"].tolist() == [NOW] * 3
    assert store.state() == State(None, 0, 3)


def test_a_full_batch_fits_the_statement_limit_of_an_old_sqlite(tmp_path):
    full = batch(
        *(b"%d" % n for n in range(1_000)), histories=dict.fromkeys(range(1_000), events(1))
    )
    with closing(embedded.EmbeddedStore(tmp_path / "store.sqlite")) as store:
        with store._connection() as only:
            only.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, 999)
        assert store.append(full, ROOMY) == set()
        assert store.append(full, ROOMY) == set(full.ids)
        assert len(history(store, *range(1_000))) == 1_000


def test_no_sqlite_commit_overlaps_another_workers_checkpoint(tmp_path):
    path = tmp_path / "store.sqlite"
    with (
        closing(embedded.EmbeddedStore(path)) as store,
        closing(embedded.EmbeddedStore(path)) as other,
        ThreadPoolExecutor() as threads,
    ):
        # During a checkpoint, SQLite itself would let a writer in.
        with other._writing():
            writing = threads.submit(store.append, batch(), ROOMY)
            assert not wait([writing], 0.2).done
        assert writing.result() == set()


def test_positions_grow_even_if_the_clock_goes_back(store):
    for floor in (NOW, NOW, NOW - 500, NOW + 9):
        store.append(batch(), Bounds(floor, 0, 99))
    assert [position - NOW for position, _ in store.journal(0)] == [0, 1, 2, 9]


def test_one_known_id_stops_the_whole_batch(store):
    assert store.append(batch(b"a", b"\0\xff"), ROOMY) == set()
    assert store.append(batch(b"b", b"\0\xff", histories={ADA: events(1)}), ROOMY) == {b"\0\xff"}
    assert (len(store.journal(0)), len(store.feed(0)), len(history(store, ADA))) == (1, 1, 0)
    assert store.append(batch(b"b"), ROOMY) == set()


def test_only_the_newest_ids_are_kept(store):
    names = [b"%d" % number for number in range(50)]
    for name in names:
        store.append(batch(name), Bounds(NOW, 0, 99, retry_ids=10))
    known = store.append(batch(*names), ROOMY)
    assert set(names[-10:]) <= known <= set(names[-20:])


def test_a_full_journal_refuses_until_it_is_acknowledged(store):
    tight = Bounds(NOW, 0, journal_limit=5)
    store.append(batch(b"first", size=5), tight)
    with pytest.raises(StoreError, match="journal is full"):
        store.append(batch(b"second", histories={ADA: events(1)}), tight)
    assert store.append(batch(b"first"), tight) == {b"first"}
    assert not len(history(store, ADA))
    store.acknowledge(NOW)
    store.acknowledge(NOW)
    assert store.state() == State(None, NOW, 0)
    assert store.append(batch(b"second"), tight) == set()
    assert [position for position, _ in store.journal(0)] == [NOW + 1]


def test_nothing_is_written_below_an_acknowledged_position(store):
    store.acknowledge(NOW + 50)
    store.append(batch(), ROOMY)
    assert store.journal(0)[0][0] == NOW + 51


def test_a_batch_from_the_log_keeps_its_position_and_skips_the_journal(store):
    store.append(batch(), ROOMY)
    store.append(Batch([b"a"], {ADA: events(1)}, b"old", b"", 0), Bounds(5, 0, 0))
    assert store.feed(0) == [(5, b"old"), (NOW, b"row")]
    assert len(store.journal(0)) == 1
    assert store.append(batch(b"a"), ROOMY) == {b"a"}


def test_a_full_history_keeps_the_newest_by_event_time(store):
    recent, old = [NOW + n for n in range(MEMORY)], range(MOST_EVENTS - MEMORY + 1)
    for times in (recent[1_000:], recent[:1_000], old):
        store.append(batch(histories={ADA: events(*times)}), ROOMY)
    assert time_of(history(store, ADA)).tolist() == recent[1_000:] + recent[:1_000]


def test_history_that_every_release_has_is_dropped(store):
    for time in (1, 2):
        store.append(batch(histories={ADA: events(time)}), ROOMY)
    store.append(batch(histories={ADA: events(3)}), Bounds(NOW, obsolete=NOW, journal_limit=9))
    assert time_of(history(store, ADA)).tolist() == [2, 3]


def test_forgetting_and_tidying_touch_nothing_else(store):
    for _ in range(3):
        store.append(batch(histories={ADA: events(1), BOB: events(2)}), ROOMY)
    store.forget([BOB, 99])
    store.restore({}, [(NOW + 1, b"less")])
    store.tidy(NOW, [])
    store.expire()
    assert (len(history(store, ADA)), len(history(store, BOB))) == (3, 0)
    assert store.feed(0) == [(NOW + 1, b"less"), (NOW + 2, b"row")]
    assert len(store.journal(0)) == 3


def test_histories_and_ids_expire_but_the_journal_does_not(store, monkeypatch):
    for module in (embedded, redis_store):
        monkeypatch.setattr(module, "HISTORY_SECONDS", 1)
        monkeypatch.setattr(module, "RETRY_SECONDS", 1)
    store.append(batch(b"a", histories={ADA: events(1)}), ROOMY)
    eventually(lambda: not len(history(store, ADA)) and not store.append(batch(b"a"), ROOMY))
    store.expire()
    assert len(store.journal(0)) == 2


def test_writers_that_race_store_each_id_once(opened):
    names = [b"%d" % number for number in range(PAGE + 20)]

    def write(_):
        with opened() as store:
            for name in names:
                store.append(batch(name, histories={ADA: events(1)}, data=name), ROOMY)

    with opened() as store, ThreadPoolExecutor() as pool:
        list(pool.map(write, range(3)))
        assert [data for _, data in records(store.journal, 0)] == names
        assert len(history(store, ADA)) == store.state().waiting == len(names)


@pytest.mark.parametrize("seed", range(2))
def test_any_bytes_and_times_come_back_as_a_plain_list_would_have_them(store, seed):
    rng, journal, kept = random.Random(seed), [], {ADA: [], BOB: [], 2**63: []}
    for step in range(30):
        shopper, data = rng.choice(list(kept)), rng.randbytes(rng.randint(1, 300))
        base = rng.choice([0, NOW, 7_258_118_399_999_000])
        new = [
            (stamp(base + rng.randrange(999), rng.randrange(6), 1), rng.getrandbits(64), 0)
            for _ in range(rng.choice([1, 7, 1_000]))
        ]
        store.append(batch(histories={shopper: np.array(new, PACKED).tobytes()}, data=data), ROOMY)
        journal.append((NOW + step, data))
        both = kept[shopper] + [(*event, NOW + step) for event in new]
        if len(both) > MOST_EVENTS:
            newest = sorted(range(len(both)), key=lambda place: both[place][0] >> 4)[-MEMORY:]
            both = [both[place] for place in sorted(newest)]
        kept[shopper] = both
    assert store.journal(0) == store.feed(0) == journal
    assert {shopper: history(store, shopper).tolist() for shopper in kept} == kept


def test_a_store_of_a_newer_format_is_refused(opened, on_store, tmp_path, request):
    with opened() as store:
        store.begin_epoch("one")
        assert store.state().epoch == "one"
    if on_store:
        client = request.getfixturevalue("shared_redis").client
        client.hset(f"{on_store['redis_prefix']}:state", "format", 99)
    else:
        with closing(sqlite3.connect(Home(tmp_path).store_file)) as database:
            database.execute("PRAGMA user_version = 99")
    with pytest.raises(HomeError, match=r"format 99.*Upgrade"), opened() as store:
        store.state()
