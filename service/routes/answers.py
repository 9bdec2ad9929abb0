"""What a shop's backend calls for its shoppers."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response

from maywant.models.api.replies import (
    CompletionsReply,
    CvrReply,
    EventsReply,
    ItemsReply,
    Source,
    SuggestionsReply,
    TopicDetail,
    TopicsReply,
)
from maywant.models.api.requests import (
    CompletionsRequest,
    CvrRequest,
    Event,
    EventsRequest,
    Question,
    RecommendationsRequest,
    RelatedRequest,
    SuggestionsRequest,
)
from maywant.models.core import clock
from maywant.models.core.pseudonyms import Pseudonyms
from maywant.models.flows.complete import complete
from maywant.models.flows.cvr import cvr
from maywant.models.flows.recommend import recommend, reorder
from maywant.models.flows.related import related
from maywant.models.flows.topics import topic_detail
from maywant.models.text.normalization import query_key
from maywant.service.events.batches import Row, from_a_browser, is_ahead, rows_of
from maywant.service.http.replies import JsonRoute, Problem, reply
from maywant.service.monitoring import metrics
from maywant.service.routes import Injected, may_wait
from maywant.service.routes.cards import serve_card
from maywant.service.routes.request_context import RequestContext

router = APIRouter(prefix="/v1", route_class=JsonRoute, tags=["shop"])


@router.post("/events", response_model=EventsReply)
@may_wait
def events(request: EventsRequest, components: Injected, caller: Request) -> Response:
    """Store all of the events or none. Each changes its shopper's very next answer."""
    now = clock.now()
    rows = rows_of(request.events, now, components.pseudonyms)
    rows = rows if caller.scope["has_key"] else list(map(from_a_browser, rows))
    stored = components.recorder.record(rows)
    metrics.AHEAD.inc(sum(is_ahead(event, now) for event in request.events))
    metrics.EVENTS.inc(stored)
    return reply(EventsReply(stored, len(request.events) - stored))


@router.post("/suggestions", response_model=SuggestionsReply)
def suggestions(request: SuggestionsRequest, components: Injected) -> Response:
    """Queries that the shopper may want. Send a `shown` event if you display them."""
    return reply(serve_card(components, request))


@router.post("/completions", response_model=CompletionsReply)
def completions(request: CompletionsRequest, components: Injected) -> Response:
    """Queries that begin as the shopper has typed, ranked for them."""
    asked = RequestContext(components, request)
    found = complete(asked.context, asked.read_lists, request.prefix, request.k)
    return reply(CompletionsReply(asked.release.id, found, asked.degraded))


@router.post("/recommendations", response_model=ItemsReply)
def recommendations(request: RecommendationsRequest, components: Injected) -> Response:
    """Items in stock for a query, ranked for the shopper."""
    asked, query = RequestContext(components, request), (request.query or "").strip() or None
    if request.item_ids is None:
        tapped = request.request_id is not None
        page = recommend(
            asked.context, query, request.k, request.filters, request.offset, tapped=tapped
        )
        items = page.items
    else:
        page = reorder(asked.context, query, request.item_ids, request.filters)
        items = page.items[request.offset :]
        items = items[: request.k] if "k" in request.model_fields_set else items
    if request.request_id and request.user_id and query:
        asked.record(_tap(request, [item.item_id for item in items], components.pseudonyms))
    source: Source = "personal" if len(asked.context.shopper.age) else "popular"
    return reply(
        ItemsReply(
            asked.release.id, items, page.total, page.corrected_query, source, asked.degraded
        )
    )


@router.post("/related", response_model=ItemsReply)
def related_items(request: RelatedRequest, components: Injected) -> Response:
    """Items in stock for a product or basket page."""
    asked = RequestContext(components, request)
    items = related(asked.context, request.item_ids, request.kind, request.k, request.filters)
    source: Source = "personal" if len(asked.context.shopper.age) else "popular"
    return reply(ItemsReply(asked.release.id, items, len(items), None, source, asked.degraded))


def _tap(request: RecommendationsRequest, shown: list[str], pseudonyms: Pseudonyms) -> Row:
    tap = Event.model_construct(
        user_id=request.user_id,
        action="search",
        timestamp=request.at,
        query=request.query,
        event_id=f"tap-{request.request_id}-{query_key(request.query):x}",
        request_id=request.request_id,
        item_ids=shown,
    )
    return rows_of([tap], clock.now(), pseudonyms)[0]


@router.post("/cvr", response_model=CvrReply, responses={409: {"model": Problem}})
def conversion(request: CvrRequest, components: Injected) -> Response:
    """The probability that this shopper's click on each item, now, ends in a purchase."""
    asked = RequestContext(components, request)
    scores = cvr(asked.context, request.item_ids)
    return reply(CvrReply(asked.release.id, scores, asked.degraded))


@router.get("/topics", response_model=TopicsReply)
def topics(components: Injected, depth: Annotated[int, Query(ge=1, le=10)] = 10) -> Response:
    """The topic tree. Its ids hold for one release."""
    asked = RequestContext(components, Question())
    return Response(asked.served.topics(asked.context.rules, depth), media_type="application/json")


@router.get("/topics/{topic_id}", response_model=TopicDetail, responses={404: {"model": Problem}})
def topic(topic_id: int, components: Injected) -> Response:
    """One topic, with its queries and its most typical items."""
    context = RequestContext(components, Question()).context
    if not (found := topic_detail(context.artifacts, context.rules, topic_id)):
        raise HTTPException(404, "topic_id: the active release has no such topic")
    return reply(found)
