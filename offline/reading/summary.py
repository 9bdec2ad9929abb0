"""What the checked tables hold, what is odd about them, and what they can train."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Final

import polars as pl

from maywant.offline.reading.import_report import Drop, FileRead, ImportReport, quoted
from maywant.offline.reading.schema import ShopData

_ROBOT_MOMENTS: Final = 500  # distinct times in a day, so that a long order is no robot
_MIN_SEARCHERS: Final = 5
_FEW_SHOPPERS, _FEW_EVENTS, _MUCH_OF_A_LOG = 3, 10, 0.2


@dataclass(frozen=True)
class ActionSummary:
    action: str
    rows: int
    shoppers: int
    first: datetime | None
    last: datetime | None


@dataclass(frozen=True)
class Feature:
    name: str
    lacks: str | None  # None if the data has what the feature needs


@dataclass(frozen=True)
class Summary:
    files: list[FileRead]
    items: int
    filled: dict[str, int]  # how many items have each optional column
    users: int
    actions: list[ActionSummary]
    drops: list[Drop]
    warnings: list[str]
    features: list[Feature]
    proposals: list[str]  # TOML for files and columns that were not read
    unread_columns: dict[str, list[str]]  # by table

    def notes(self) -> list[str]:
        """What was dropped and what looks wrong, a line each."""
        return [
            *(
                f"{drop.table}: {drop.rows:,} left out: {drop.cause} "
                f"(first: {drop.file}, row {drop.row}, {drop.example})"
                for drop in self.drops
            ),
            *self.warnings,
        ]


def summarise(data: ShopData, report: ImportReport) -> Summary:
    events, items = data.events.lazy(), data.items
    user, time = pl.col("user_id"), pl.col("timestamp")
    spans = events.group_by("action").agg(pl.len(), first=time.min(), last=time.max())
    shoppers = events.select("action", "user_id").unique().group_by("action").agg(user.count())
    summary = spans.join(shoppers, on="action").select("action", "len", "user_id", "first", "last")
    actions = [ActionSummary(*row) for row in summary.sort("action").collect().iter_rows()]
    counts = (
        events.group_by("action", "item_id")
        .len()
        .drop_nulls("item_id")
        .join(items.lazy().select("item_id", "group_id"), on="item_id", how="left")
        .with_columns(product=pl.coalesce("group_id", "item_id"))
        .sort("len", "item_id", descending=[True, False])
        .collect()
    )
    warnings = (
        *report.warnings,
        _unknown_items(counts, items),
        _other_purchase_ids(counts),
        _lacking(items),
        _shared_id(events),
        _robots(events),
        _future(actions),
    )
    return Summary(
        files=report.files,
        items=items.height,
        filled=items.drop("item_id").count().row(0, named=True),
        users=data.users.height,
        actions=actions,
        drops=sorted(report.drops.values(), key=lambda drop: -drop.rows),
        warnings=list(dict.fromkeys(filter(None, warnings))),
        features=_features(data, counts, {it.action for it in actions}),
        proposals=list(dict.fromkeys(report.proposals)),
        unread_columns={table: [*names] for table, names in report.unread_columns.items() if names},
    )


def _unknown_items(counts: pl.DataFrame, items: pl.DataFrame) -> str | None:
    named = pl.concat([items["item_id"], items["group_id"]]).drop_nulls()
    unknown = counts.remove(pl.col("item_id").is_in(named.implode()))
    if items.is_empty() or unknown.is_empty():
        return None
    rows = int(unknown["len"].sum())
    share = rows / int(counts["len"].sum())
    remedy = (
        f" The catalogue's ids are like {quoted(items['item_id'][0])}. Give it a column named sku "
        "with the events' ids, or map the same kind of id to item_id in both."
    )
    return (
        f"{rows:,} item events ({share:.1%}) name "
        f"{unknown['item_id'].n_unique():,} items that are not in the catalogue, "
        f"such as {quoted(unknown['item_id'][0])}.{remedy if share > 0.5 else ''}"
    )


def _lacking(items: pl.DataFrame) -> str | None:
    lacks = {name: items[name].null_count() for name in ("title", "price")}
    most = [f"{count:,} have no {name}" for name, count in lacks.items() if 2 * count > len(items)]
    if not most:
        return None
    return f"Of {len(items):,} items, {' and '.join(most)}. Check data.items.columns."


def _shared_id(events: pl.LazyFrame) -> str | None:
    """Such as "guest" or 0, which would make one shopper of very many."""
    counts = events.drop_nulls("user_id").group_by("user_id").len().collect()
    total = int(counts["len"].sum())
    if len(counts) < _FEW_SHOPPERS or total < _FEW_EVENTS:
        return None
    name, most = counts.sort("len", "user_id", descending=True).row(0)
    if most < total * max(_MUCH_OF_A_LOG, 2 / len(counts)):
        return None
    return (
        f"One shopper, {quoted(name)}, has {most / total:.0%} of the events. If that id stands for "
        "nobody, leave its rows out with data.events.drop."
    )


def _clicked_share(counts: pl.DataFrame, key: str) -> float:
    """The share of purchases whose item or product somebody clicked."""
    bought, clicked = counts.filter(action="purchase"), counts.filter(action="click")
    both = bought.join(clicked, on=key, how="semi")
    return int(both["len"].sum()) / max(int(bought["len"].sum()), 1)


def _other_purchase_ids(counts: pl.DataFrame) -> str | None:
    bought, clicked = counts.filter(action="purchase"), counts.filter(action="click")
    by_item, by_product = _clicked_share(counts, "item_id"), _clicked_share(counts, "product")
    if bought.is_empty() or clicked.is_empty() or by_item >= 0.5:
        return None
    remedy = (
        f"As variants of one product (group_id), {by_product:.0%} do."
        if by_product > by_item
        else "Give the variants of a product one group_id in the catalogue."
    )
    return (
        f"Purchases use other item ids than views (clicks): {quoted(bought['item_id'][0])} against "
        f"{quoted(clicked['item_id'][0])}. {by_item:.0%} of them match a clicked id. {remedy}"
    )


def _robots(events: pl.LazyFrame) -> str | None:
    busy = events.group_by("user_id").len().filter(pl.col("len") > _ROBOT_MOMENTS)
    time = pl.col("timestamp")
    robots = (
        events.join(busy, on="user_id", how="semi")
        .group_by("user_id", time.dt.date().alias("day"))
        .agg(time.n_unique())
        .filter(time > _ROBOT_MOMENTS)
        .join(busy, on="user_id")
        .select("user_id", "len")
        .unique()
        .sort("len", "user_id", descending=True)
        .collect()
    )
    if robots.is_empty():
        return None
    return (
        f"Likely robots, active over {_ROBOT_MOMENTS} times in a day: {robots.height:,}, with "
        f"{robots['len'].sum():,} events, such as {quoted(robots['user_id'][0])}. "
        "Their rows are kept, and capped in the counts."
    )


def _future(actions: list[ActionSummary]) -> str | None:
    last = max((it.last for it in actions if it.last), default=None)
    if last is None or last < datetime.now(UTC) + timedelta(days=1):
        return None
    return f"Some events lie in the future, up to {last:%Y-%m-%d}. Check data.events.date_format."


def _features(data: ShopData, counts: pl.DataFrame, actions: set[str]) -> list[Feature]:
    def feature(name: str, *needs: tuple[object, str]) -> Feature:
        return Feature(name, next((lack for met, lack in needs if not met), None))

    searchers = (
        data.events.lazy()
        .drop_nulls("query")
        .select(pl.col("query").str.to_lowercase(), "user_id")
        .unique()
        .group_by("query")
        .len()
        .collect()
    )
    items = data.items
    # A category like abcat0701002 or 2520377 is a code.
    named = items["category"].str.contains(r"(^| )\p{L}{2,}($|[^\p{L}\d])").any()
    has_text = items["title"].count() or items["brand"].count() or named
    text = (has_text, "no titles, brands or named categories")
    activity = (counts.height, "no clicks, favorites, carts or purchases")
    return [
        feature(
            "suggestions from searches",
            (searchers.height, "no queries"),
            ((searchers["len"] >= _MIN_SEARCHERS).any(), "no query that five shoppers used"),
        ),
        feature("suggestions from the catalogue", text),
        feature("learning from shown cards", ("shown" in actions, "no shown events")),
        feature("search by text", text),
        feature("personal ranking", activity),
        feature(
            "conversion scores",
            ("click" in actions, "no clicks"),
            ("purchase" in actions, "no purchases"),
            (_clicked_share(counts, "product"), "no purchase of a clicked product"),
        ),
        feature("topic labels", (has_text or searchers.height, "no queries and no text")),
    ]
