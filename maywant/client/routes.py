"""Every route, written once for both clients. Each is safe to repeat."""

from collections.abc import Callable, Coroutine, Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import wraps
from typing import Any, Concatenate, Literal, Protocol, overload
from urllib.parse import quote
from uuid import uuid4

from maywant.client.calls import Call
from maywant.models.api.experiments import Experiment
from maywant.models.api.fields import ItemUpdate
from maywant.models.api.replies import (
    CatalogueItem,
    CompletionsReply,
    CvrReply,
    EventsReply,
    Facet,
    ItemsReply,
    Phrases,
    ReleaseInfo,
    ShopperExport,
    SuggestionsReply,
    TokenReply,
    TopicDetail,
    TopicsReply,
    TopSearch,
)
from maywant.models.api.reports import Report
from maywant.models.api.requests import Event, Filters
from maywant.models.api.rules import Rule

Fields = Mapping[str, Any]
History = Sequence[Event | Fields]


class Blocking(Protocol):
    def make[Reply](self, call: Call[Reply]) -> Reply: ...


class Awaiting(Protocol):
    async def make[Reply](self, call: Call[Reply]) -> Reply: ...


class route[**Arguments, Reply]:
    """Turns a method that describes a call into one that makes it, in its client's way."""

    def __init__(self, describe: Callable[Concatenate[Any, Arguments], Call[Reply]]) -> None:
        self._describe = describe

    @overload
    def __get__(self, client: Blocking, owner: type) -> Callable[Arguments, Reply]: ...
    @overload
    def __get__(
        self, client: Awaiting, owner: type
    ) -> Callable[Arguments, Coroutine[Any, Any, Reply]]: ...
    def __get__(self, client: Any, owner: type) -> Any:
        @wraps(self._describe)
        def method(client: Any, *args: Any, **kwargs: Any) -> Any:
            return client.make(self._describe(client, *args, **kwargs))

        return method.__get__(client, owner)


class Routes:
    @route
    def send_events(self, events: Iterable[Event | Fields]) -> Call[EventsReply]:
        """Store up to 1,000 events, each once however often the call is retried."""
        return Call("POST", "/v1/events", EventsReply, {"events": _identified(list(events))})

    @route
    def suggestions(
        self,
        user_id: str | None = None,
        *,
        k: int | None = None,
        fill: bool | None = None,
        history: History | None = None,
        at: datetime | None = None,
    ) -> Call[SuggestionsReply]:
        """A card. If you display it, send a `shown` event with its `request_id`."""
        body = _given(user_id=user_id, k=k, fill=fill, history=history, at=at)
        return Call("POST", "/v1/suggestions", SuggestionsReply, body)

    @route
    def completions(
        self,
        prefix: str,
        user_id: str | None = None,
        *,
        k: int | None = None,
        history: History | None = None,
        at: datetime | None = None,
    ) -> Call[CompletionsReply]:
        body = _given(prefix=prefix, user_id=user_id, k=k, history=history, at=at)
        return Call("POST", "/v1/completions", CompletionsReply, body)

    @route
    def recommendations(
        self,
        user_id: str | None = None,
        query: str | None = None,
        *,
        k: int | None = None,
        offset: int | None = None,
        item_ids: Sequence[str] | None = None,
        request_id: str | None = None,
        filters: Filters | Fields | None = None,
        history: History | None = None,
        at: datetime | None = None,
    ) -> Call[ItemsReply]:
        """Items for a query or for the shopper alone. A `request_id` records a tap."""
        body = _given(user_id=user_id, query=query, k=k, history=history, at=at)
        body |= _given(item_ids=item_ids, request_id=request_id, filters=filters, offset=offset)
        return Call("POST", "/v1/recommendations", ItemsReply, body)

    @route
    def related(
        self,
        item_ids: Sequence[str],
        kind: Literal["similar", "together"],
        user_id: str | None = None,
        *,
        k: int | None = None,
        filters: Filters | Fields | None = None,
        history: History | None = None,
        at: datetime | None = None,
    ) -> Call[ItemsReply]:
        body = _given(item_ids=item_ids, kind=kind, user_id=user_id, k=k, filters=filters)
        return Call("POST", "/v1/related", ItemsReply, body | _given(history=history, at=at))

    @route
    def cvr(
        self,
        user_id: str | None,
        item_ids: Sequence[str],
        *,
        history: History | None = None,
        at: datetime | None = None,
    ) -> Call[CvrReply]:
        body = _given(user_id=user_id, item_ids=item_ids, history=history, at=at)
        return Call("POST", "/v1/cvr", CvrReply, body)

    @route
    def topics(self, depth: int | None = None) -> Call[TopicsReply]:
        return Call("GET", "/v1/topics", TopicsReply, params=_given(depth=depth))

    @route
    def topic(self, topic_id: int) -> Call[TopicDetail]:
        return Call("GET", f"/v1/topics/{_segment(topic_id)}", TopicDetail)

    @route
    def token(self, user_id: str | None = None) -> Call[TokenReply]:
        """For that shopper's browser, or for a new anonymous one."""
        return Call("POST", "/v1/tokens", TokenReply, _given(user_id=user_id))

    @route
    def merge(self, user_id: str, *, into: str) -> Call[None]:
        """At log-in: from now on the anonymous id and the account are one shopper."""
        return Call("POST", "/v1/merges", body={"user_id": user_id, "into": into})

    @route
    def health(self) -> Call[dict[str, str]]:
        return Call("GET", "/healthz", dict[str, str])

    @route
    def readiness(self) -> Call[dict[str, Any]]:
        return Call("GET", "/readyz", dict[str, Any])

    @route
    def metrics(self) -> Call[str]:
        return Call("GET", "/metrics", str)

    # The rest need the admin key.

    @route
    def update_items(self, items: Iterable[ItemUpdate | Fields]) -> Call[None]:
        """Add items, or change the given fields of known ones."""
        return Call("PUT", "/v1/items", body={"items": list(items)})

    @route
    def item(self, item_id: str) -> Call[CatalogueItem]:
        return Call("GET", f"/v1/items/{_segment(item_id)}", CatalogueItem)

    @route
    def delete_item(self, item_id: str) -> Call[None]:
        return Call("DELETE", f"/v1/items/{_segment(item_id)}")

    @route
    def categories(self) -> Call[list[Facet]]:
        return Call("GET", "/v1/categories", list[Facet])

    @route
    def attributes(self) -> Call[dict[str, list[Facet]]]:
        return Call("GET", "/v1/attributes", dict[str, list[Facet]])

    @route
    def searches(self) -> Call[list[TopSearch]]:
        return Call("GET", "/v1/searches", list[TopSearch])

    @route
    def phrases(self) -> Call[Phrases]:
        """The searches that wait for approval, and those that have it."""
        return Call("GET", "/v1/phrases", Phrases)

    @route
    def approve_phrase(self, query: str) -> Call[None]:
        return Call("PUT", f"/v1/phrases/{_segment(query)}")

    @route
    def withdraw_approval(self, query: str) -> Call[None]:
        return Call("DELETE", f"/v1/phrases/{_segment(query)}")

    @route
    def rules(self) -> Call[dict[str, Rule]]:
        return Call("GET", "/v1/rules", dict[str, Rule])

    @route
    def idle_rules(self) -> Call[dict[str, str]]:
        """Those that cannot act, each with the reason."""
        return Call("GET", "/v1/idle-rules", dict[str, str])

    @route
    def put_rule(self, name: str, rule: Rule | Fields) -> Call[None]:
        return Call("PUT", f"/v1/rules/{_segment(name)}", body=rule)

    @route
    def delete_rule(self, name: str) -> Call[None]:
        return Call("DELETE", f"/v1/rules/{_segment(name)}")

    @route
    def export_shopper(self, user_id: str) -> Call[ShopperExport]:
        return Call("GET", f"/v1/users/{_segment(user_id)}", ShopperExport)

    @route
    def delete_shopper(self, user_id: str) -> Call[None]:
        return Call("DELETE", f"/v1/users/{_segment(user_id)}")

    @route
    def preview(
        self,
        user_id: str | None = None,
        *,
        k: int | None = None,
        history: History | None = None,
        at: datetime | None = None,
    ) -> Call[SuggestionsReply]:
        """The card that a shopper would get, without recording it."""
        body = _given(user_id=user_id, k=k, history=history, at=at)
        return Call("POST", "/v1/preview", SuggestionsReply, body)

    @route
    def releases(self) -> Call[list[ReleaseInfo]]:
        return Call("GET", "/v1/releases", list[ReleaseInfo])

    @route
    def activate(self, release: str) -> Call[None]:
        return Call("POST", f"/v1/releases/{_segment(release)}/activate")

    @route
    def experiment(self) -> Call[Experiment | None]:
        return Call("GET", "/v1/experiment", Experiment | None)

    @route
    def start_experiment(self, experiment: Experiment | Fields) -> Call[None]:
        return Call("PUT", "/v1/experiment", body=experiment)

    @route
    def stop_experiment(self, name: str | None = None) -> Call[None]:
        """With a `name`, it is refused if another test is running."""
        return Call("DELETE", "/v1/experiment", params=_given(name=name))

    @route
    def report(self, experiment: str | None = None) -> Call[Report]:
        """Traffic, the tap rate, and the named or latest experiment."""
        return Call("GET", "/v1/report", Report, params=_given(experiment=experiment))


def _identified(events: list[Event | Fields]) -> list[Fields]:
    """With an id and a time from before the first try, in the order given."""
    now = datetime.now(UTC)
    return [
        {"event_id": uuid4().hex, "timestamp": now + timedelta(microseconds=place)}
        | _given(**dict(event))
        for place, event in enumerate(events, -len(events))
    ]


def _given(**values: object) -> dict[str, object]:
    return {name: value for name, value in values.items() if value is not None}


def _segment(value: object) -> str:
    # Dots too, or an id of ".." would name another route.
    return quote(str(value), safe="").replace(".", "%2E")
