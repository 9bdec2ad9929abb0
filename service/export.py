"""Lists for very many shoppers or products, by the code that answers requests.

Recent events come from the log, through a store of its own that is thrown away, so an export
needs no running service and leaves nothing behind.
"""

import io
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import batched
from multiprocessing import get_context
from pathlib import Path
from typing import Any, Literal

import polars as pl
from threadpoolctl import threadpool_limits

from maywant.models.api.replies import Item, Suggestion
from maywant.models.api.requests import Question
from maywant.models.core.keys import key
from maywant.models.flows.recommend import recommend
from maywant.models.flows.related import related
from maywant.models.flows.suggest import suggest
from maywant.models.settings import Settings
from maywant.models.storage.event_log import CARD, EventLog
from maywant.models.storage.home import Home
from maywant.service.routes.request_context import RequestContext
from maywant.service.store.embedded import EmbeddedStore
from maywant.service.worker.components import Components

Kind = Literal["cards", "items", "similar", "together"]
_AT_ONCE = 250
_OF_A_QUERY = {"query": pl.String, "score": pl.Float64, "source": pl.String}
_OF_AN_ITEM = {
    **dict.fromkeys(("item_id", "title", "url", "image_url"), pl.String),
    **dict.fromkeys(("price", "score"), pl.Float64),
}


@dataclass(frozen=True)
class Export:
    home: Home  # not opened, so that it can go to other processes
    scratch: Path
    blocked: tuple[str, ...]
    kind: Kind
    k: int

    @property
    def is_for_shoppers(self) -> bool:
        return self.kind in ("cards", "items")

    @property
    def schema(self) -> pl.Schema:
        subject = "user_id" if self.is_for_shoppers else "for_item_id"
        fields = _OF_A_QUERY if self.kind == "cards" else _OF_AN_ITEM
        return pl.Schema({subject: pl.String, "rank": pl.Int32, **fields})

    def everyone(self) -> list[str]:
        """Each shopper under one of their ids, or each product that the catalogue lists."""
        components = _components(self)
        context = RequestContext(components, Question()).context
        if not self.is_for_shoppers:
            variants = context.catalogue.variants
            listed = variants.listed.nonzero()[0].tolist()
            return sorted(
                {variants.details(it).get("group_id") or variants.ids[it] for it in listed}
            )
        with EventLog(components.home).reading() as rows:
            logged = rows.filter(pl.col("action") != CARD).select("user_id").unique().collect()
        ids = {*context.artifacts.shoppers.ids.to_list(), *logged["user_id"]} - {None, ""}
        by_account: dict[int, str] = {}
        for user_id in sorted(ids):
            identity = components.controls.identities.of(key(user_id))
            is_gone = identity.deleted and not len(_asked(components, user_id).context.shopper.age)
            if not is_gone and (
                identity.keys[0] == key(user_id) or identity.keys[0] not in by_account
            ):
                by_account[identity.keys[0]] = user_id
        return sorted(by_account.values())

    def lists(self, ids: Sequence[str], processes: int) -> Iterator[tuple[int, pl.DataFrame]]:
        """In order, each part with the number of ids that it answers."""
        _components(self)  # which fills the store, before other processes read it
        parts, answer = list(batched(ids, _AT_ONCE, strict=False)), partial(_lists, self)
        if min(processes, len(parts) // 4) < 2:
            yield from zip(map(len, parts), map(answer, parts), strict=True)
            return
        pool = ProcessPoolExecutor(processes, get_context("spawn"))
        try:
            yield from zip(map(len, parts), pool.map(answer, parts), strict=True)
        finally:
            pool.shutdown(cancel_futures=True)


@cache
def _components(export: Export) -> Components:
    threadpool_limits(1)
    settings = Settings.model_construct(blocked_queries=list(export.blocked))
    store = EmbeddedStore(export.scratch / "store.sqlite")
    components = Components.of(replace(export.home), settings, store)
    with redirect_stderr(io.StringIO()):  # a worker's log lines
        components.releases.follow()
        components.archive.drain()
    components.feed.pull()
    components.feed.without(components.controls.identities.unerased())
    for served in components.releases.loaded.values():
        served.refresh(components.controls.current())
    return components


def _asked(components: Components, user_id: str | None) -> RequestContext:
    return RequestContext(components, Question.model_construct(user_id=user_id, history=[]))


def _lists(export: Export, ids: Sequence[str]) -> pl.DataFrame:
    fields = export.schema.names()[2:]
    rows: list[tuple[Any, ...]] = [
        (subject, rank, *(getattr(found, name) for name in fields))
        for subject in ids
        for rank, found in enumerate(_list(export, subject), 1)
    ]
    return pl.DataFrame(rows, export.schema, orient="row")


def _list(export: Export, subject: str) -> Sequence[Suggestion | Item]:
    asked = _asked(_components(export), subject if export.is_for_shoppers else None)
    match export.kind:
        case "cards":
            return suggest(asked.context, asked.read_lists, export.k).suggestions
        case "items":
            return recommend(asked.context, None, export.k).items
        case kind:
            return related(asked.context, [subject], kind, export.k)
