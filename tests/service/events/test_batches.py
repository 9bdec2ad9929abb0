"""Whatever the service accepts comes back unchanged from the packed formats and the log."""

from contextlib import closing
from datetime import UTC, datetime

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from maywant.models.api.requests import StoredEvent
from maywant.models.controls.in_force import Controls
from maywant.models.core import clock
from maywant.models.core.actions import ACTIONS
from maywant.models.core.keys import key
from maywant.models.core.pseudonyms import Pseudonyms
from maywant.models.signals.activity import MEMORY, PACKED, PACKED_FEED, time_of
from maywant.models.storage.home import Home
from maywant.models.text.normalization import query_key
from maywant.service.events.archive import Archive
from maywant.service.events.batches import (
    Allowance,
    batch_of,
    feed_events,
    feed_texts,
    feed_without,
    rows_of,
)
from maywant.service.events.recorder import Recorder
from maywant.service.store.embedded import EmbeddedStore
from tests.service.shops import click, logged, moment

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=40)
texts = st.text(min_size=1, max_size=20) | st.sampled_from(
    ["\0", "a\nb", '{"shopper"', "\\", "\u2028", "'; DROP TABLE journal;--", "null", "NaN"]
)
times = st.datetimes(datetime(1970, 1, 1), datetime(2199, 12, 31), timezones=st.just(UTC))
events = st.lists(
    st.builds(
        StoredEvent,
        user_id=st.sampled_from(["ada", "bob"]) | texts,
        action=st.sampled_from(ACTIONS),
        timestamp=st.none() | times,
        item_id=texts,
        query=texts,
        request_id=texts,
        value=st.none() | st.floats(-1e15, 1e15),
        item_ids=st.none() | st.lists(texts, max_size=3),
    ),
    min_size=1,
    max_size=8,
)


@seeded
@given(events)
def test_histories_hold_each_event_exactly(events):
    rows = rows_of(events, clock.now(), Pseudonyms())
    for shopper, data in batch_of(rows, Allowance()).histories.items():
        packed = np.frombuffer(data, PACKED)
        columns = (time_of(packed), packed["stamp"] & 7, packed["item"], packed["query"])
        assert list(zip(*(column.tolist() for column in columns), strict=True)) == [
            (
                row["time"],
                ACTIONS.index(row["action"]),
                key(row["item_id"]),
                query_key(row["query"]),
            )
            for row in rows
            if key(row["user_id"]) == shopper and row["action"] not in ("return", "remove")
        ]


@seeded
@given(events)
def test_a_feed_entry_without_a_shopper_is_as_if_they_had_never_come(events):
    rows = rows_of([*events, StoredEvent(**click("stays"))], clock.now(), Pseudonyms())
    gone = rows[0]["shopper"]
    found = feed_without(batch_of(rows, Allowance()).feed, [gone])
    expected = batch_of([row for row in rows if row["shopper"] != gone], Allowance()).feed
    assert feed_events(found) == feed_events(expected)
    assert feed_texts(found).keys() == feed_texts(expected).keys()


@seeded
@given(events=events)
def test_the_log_holds_each_event_exactly(tmp_path_factory, events):
    home, rows = Home(tmp_path_factory.mktemp("home")), rows_of(events, clock.now(), Pseudonyms())
    with closing(EmbeddedStore(home.store_file)) as store:
        Recorder(store, Controls(home), 99, lambda: 0).record(rows)
        Archive(home, store, Controls(home), lambda: 0).drain()
    found = logged(home.path)
    assert found["event_id"].n_unique() == len(rows)
    assert [row | {"event_id": None} for row in found.select(list(rows[0])).to_dicts()] == rows


def counted(rows, allowance):
    return len(np.frombuffer(feed_events(batch_of(rows, allowance).feed), PACKED_FEED))


def test_a_shopper_past_the_allowance_leaves_the_feed_to_others():
    allowance, when = Allowance(), moment()
    robot, human = rows_of(
        [StoredEvent(**click(who, timestamp=when)) for who in "rh"], 0, Pseudonyms()
    )
    allowance.spend([robot] * (MEMORY - 1))
    assert counted([robot, human], allowance) == 2
    allowance.spend([robot])
    assert counted([robot, human], allowance) == 1
    assert len(batch_of([robot, human], allowance).histories) == 2


def test_no_event_is_dated_after_its_arrival_but_for_clock_drift():
    now = clock.now()
    times = [now + it for it in (30 * clock.SECOND, 5 * clock.HOUR, 20_000 * clock.DAY)]
    rows = rows_of(
        [StoredEvent(**click("ada", timestamp=clock.moment(it))) for it in times], now, Pseudonyms()
    )
    drifted, first, second = (row["time"] for row in rows)
    assert drifted == times[0]
    assert now - clock.SECOND < first < second <= now


def test_large_events_take_more_of_the_journal():
    rows = rows_of(
        [StoredEvent(**click("ada", item_ids=["x" * 200] * 1_000))], clock.now(), Pseudonyms()
    )
    assert batch_of(rows, Allowance()).size >= 200
