from datetime import UTC, datetime, timedelta
from itertools import pairwise

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from maywant.offline.reading.schema import EVENTS, ITEMS
from maywant.offline.simulator import MISSIONS, simulate, write_shop

END = datetime(2026, 3, 1, 21, tzinfo=UTC)
TYPE_NAMES = sorted({name for mission in MISSIONS for name in mission}, key=len, reverse=True)


@pytest.fixture(scope="module")
def shop():
    return simulate(events=60_000, end=END)


@pytest.fixture(scope="module")
def clicks(shop):
    """Clicks in time order, with their item's columns and whether they were bought in a day."""
    kind = pl.col("title").str.to_lowercase().str.extract(f" ({'|'.join(TYPE_NAMES)})(,|$)")
    purchases = shop.events.filter(action="purchase").select("user_id", "item_id", "timestamp")
    return (
        shop.events.filter(action="click")
        .join_asof(
            purchases.with_columns(bought=True),
            on="timestamp",
            by=["user_id", "item_id"],
            strategy="forward",
            tolerance="24h",
            check_sortedness=False,
        )
        .with_columns(pl.col("bought").fill_null(False))
        .join(shop.items.with_columns(type=kind), on="item_id", maintain_order="left")
    )


@pytest.mark.parametrize("events", [3_000, 30_000])
def test_tables_fit_the_schemas_and_each_other(events):
    data = simulate(events=events, end=END, days=10)
    assert (data.items.schema, data.events.schema) == (ITEMS, EVENTS)
    assert data.users.dtypes == [pl.String, pl.String, pl.Float64]
    assert len(data.events) == pytest.approx(events, rel=0.1)
    assert set(data.events["action"]) == {"search", "click", "favorite", "cart", "purchase"}
    assert data.items["item_id"].is_unique().all()
    assert set(data.events["item_id"].drop_nulls()) <= set(data.items["item_id"])
    assert set(data.events["user_id"]) <= set(data.users["user_id"])
    assert data.events["timestamp"].is_sorted()
    assert data.events["timestamp"].is_between(END - timedelta(days=10), END, "left").all()
    assert (data.events["value"].is_not_null() == (data.events["action"] == "purchase")).all()


@pytest.mark.parametrize(("events", "items"), [(0, 5), (200, 1), (200, 30), (200, 5_000)])
def test_sizes_are_as_asked(events, items):
    data = simulate(events=events, items=items, shoppers=7, days=1)
    assert (len(data.items), len(data.users)) == (items, 7)
    assert len(data.events) == pytest.approx(events, rel=0.4)


def test_impossible_sizes_are_refused():
    with pytest.raises(ValueError, match="at least 1"):
        simulate(events=100, items=0)


def test_only_the_seed_changes_the_shop():
    first = simulate(events=2_000, end=END)
    shift = timedelta(days=3, hours=5)
    later = simulate(events=2_000, end=END + shift)
    assert_frame_equal(first.items, later.items)
    assert_frame_equal(first.users, later.users)
    assert_frame_equal(first.events, later.events.with_columns(pl.col("timestamp") - shift))
    assert not first.items.equals(simulate(events=2_000, end=END, seed=1).items)


def test_the_log_ends_now_by_default():
    newest = simulate(events=10_000).events["timestamp"].max()
    assert timedelta(0) < datetime.now(UTC) - newest < timedelta(hours=1)


def test_written_files_hold_the_tables(shop, tmp_path):
    write_shop(shop, tmp_path / "shop")
    for name in ("items", "events", "users"):
        written = pl.read_parquet(tmp_path / "shop" / f"{name}.parquet")
        assert_frame_equal(written, getattr(shop, name))


def test_the_catalogue_has_every_type_with_variants_and_gaps_in_stock(shop, clicks):
    assert set(clicks["type"]) == set(TYPE_NAMES)
    assert (shop.items["category"].str.count_matches(" > ") == 2).all()
    assert 0.9 < shop.items["in_stock"].mean() < 0.98
    groups = shop.items.drop_nulls("group_id").group_by("group_id").n_unique()
    assert len(groups) > 100
    assert groups["title"].equals(groups["item_id"])
    assert groups["brand"].max() == groups["category"].max() == 1


def test_a_click_with_a_query_was_shown_by_that_search(shop, clicks):
    searches = shop.events.filter(action="search").explode("item_ids")
    shown = searches.select("user_id", "query", item_id="item_ids")
    assert 0.3 < clicks["query"].is_not_null().mean() < 0.8
    assert clicks.drop_nulls("query").join(shown, on=shown.columns, how="anti").is_empty()


def test_queries_have_plurals_typos_and_half_typed_forms(shop):
    typed = set(shop.events["query"].drop_nulls())
    assert {"camera", "cameras", "mirrorless camera", "camer"} <= typed
    assert typed & {"cmaera", "caemra", "camrea"}


def test_vocabulary_grows_with_the_shop(shop):
    small = simulate(events=6_000)
    assert shop.items["brand"].n_unique() > 2 * small.items["brand"].n_unique()
    assert shop.events["query"].n_unique() > 4 * small.events["query"].n_unique()


def test_the_commonest_next_type_is_the_missions(clicks):
    moves = clicks.with_columns(next=pl.col("type").shift(-1).over("user_id"))
    moves = moves.filter(pl.col("type") != pl.col("next"))
    for mission in MISSIONS[:4]:
        for first, second in pairwise(mission):
            assert moves.filter(type=first)["next"].mode().to_list() == [second]


@pytest.mark.parametrize("trait", ["user_id", "item_id"])
def test_conversion_of_shoppers_and_items_lasts(clicks, trait):
    late = pl.col("timestamp") > END - timedelta(days=15)
    before = clicks.filter(~late).group_by(trait).agg(rate=pl.col("bought").mean())
    after = clicks.filter(late).join(before, on=trait)
    high, low = after.filter(pl.col("rate") > 0.2), after.filter(pl.col("rate") < 0.05)
    assert high["bought"].mean() > 1.5 * low["bought"].mean()


def test_evenings_are_busier_than_nights(clicks):
    hours = clicks["timestamp"].dt.hour()
    assert (hours == 20).sum() > 5 * (hours == 3).sum()


def test_a_query_is_taking_off_at_the_end(shop):
    recent = pl.col("timestamp") > END - timedelta(days=2)
    counts = shop.events.filter(action="search").group_by("query")
    counts = counts.agg(now=recent.sum() / 2, before=(~recent).sum() / 28)
    assert len(counts.filter(pl.col("now") > 15, pl.col("now") > 10 * pl.col("before"))) == 1
