import polars as pl
import pytest

from maywant.models.controls.identities import is_deleted
from maywant.models.core.errors import HomeError
from maywant.models.storage.event_log import EventLog
from maywant.models.storage.home import Home
from tests.service.shops import deletions, log_rows, logged


@pytest.fixture
def log(tmp_path):
    return EventLog(Home(tmp_path / "a [home] * with ? signs"))


def add(log, *positions):
    for position in positions:
        log.append(log_rows({"position": position, "shopper": position % 2}), position, position)


def positions(log):
    return logged(log.home.path)["position"].to_list()


def test_small_files_are_merged_in_order(log):
    assert (log.position(), positions(log)) == (0, [])
    add(log, *range(1, 41))
    assert (log.position(), positions(log)) == (40, list(range(1, 41)))
    assert len(list(log.home.log_folder.iterdir())) < 16


def test_what_a_crash_left_behind_is_not_read_and_not_spared_by_a_deletion(log):
    add(log, *range(1, 16))
    before = {path: path.read_bytes() for path in log.home.log_folder.iterdir()}
    add(log, 16)
    (merged,) = log.home.log_folder.iterdir()
    for path, data in [*before.items(), (merged.with_name(".half.draft"), b"PAR1")]:
        path.write_bytes(data)
    assert positions(log) == list(range(1, 17))
    log.remove(is_deleted(deletions({1: 99})))
    assert list(log.home.log_folder.iterdir()) == [merged]


def test_a_deletion_spares_others_and_later_rows(log):
    add(log, 1, 2, 3, 4, 5)
    log.remove(is_deleted(deletions({1: 3, 2**64 - 1: 9})))
    assert positions(log) == [2, 4, 5]


def test_an_emptied_log_keeps_its_position(log):
    add(log, 7)
    log.remove(pl.col("position") > 0)
    assert (log.position(), positions(log)) == (7, [])


def test_other_peoples_files_are_left_alone(log):
    add(log, 1)
    (note := log.home.log_folder / "v1-my-copy.parquet").touch()
    add(log, 2)
    assert positions(log) == [1, 2] and note.exists()


@pytest.mark.parametrize("keep", [0, 100, -1])
def test_a_damaged_file_is_named(log, keep):
    add(log, 1, 2)
    path = min(log.home.log_folder.iterdir())
    path.write_bytes(path.read_bytes()[:keep])
    for use in (positions, lambda log: log.remove(is_deleted(deletions({1: 9})))):
        with pytest.raises(HomeError, match=path.name):
            use(log)


def test_a_deletion_or_export_reads_only_the_files_that_may_hold_the_shopper(log):
    for first in (1, 1_001):
        rows = [{"position": n, "shopper": n} for n in range(first, first + 1_000)]
        log.append(log_rows(*rows), first, first + 999)

    def rows_read(shopper):
        with log.reading(of=[shopper]) as rows:
            return rows.collect()["shopper"].to_list()

    assert all(shopper in rows_read(shopper) for shopper in range(1, 2_001, 40))
    assert sum(len(rows_read(shopper)) for shopper in range(3_000, 3_050)) <= 2_000
    log.remove(pl.col("shopper") == 5, of=[5])
    assert 5 not in positions(log) and len(positions(log)) == 1_999


def test_expiry_reads_only_the_file_that_reaches_across_the_time(log):
    for first in (1, 3, 5):
        log.append(log_rows({"position": first}, {"position": first + 1}), first, first + 1)
    oldest, _, newest = (log.home.path / name for name in log.names())
    whole = newest.read_bytes()
    for path in (oldest, newest):
        path.write_bytes(b"unreadable")
    log.expire(3)
    newest.write_bytes(whole)
    assert positions(log) == [4, 5, 6]
    log.expire(9)
    assert (log.position(), positions(log)) == (6, [])


def test_a_drainer_that_lost_its_lease_doubles_nothing(log):
    for first, last in [(1, 2), (3, 6), (1, 4)]:
        rows = ({"position": n, "shopper": n % 2} for n in range(first, last + 1))
        log.append(log_rows(*rows), first, last)
    assert positions(log) == [1, 2, 3, 4, 5, 6]
    log.remove(pl.col("shopper") == 1, of=[1])
    assert positions(log) == [2, 4, 6]
    assert set(
        pl.read_parquet([log.home.path / it for it in log.names()], glob=False)["shopper"]
    ) == {0}
