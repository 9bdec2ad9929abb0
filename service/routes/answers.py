"""What a shop's backend calls for its shoppers."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Response

from models import clock
from models.flows.cvr import cvr
from models.flows.recommend import recommend, reorder
from models.flows.topics import topic_detail
from models.keys import query_key
from models.replies import (
    CvrReply,
    EventsReply,
    ItemsReply,
    SuggestionsReply,
    TopicDetail,
    TopicsReply,
)
from models.requests import (
    CvrRequest,
    Event,
    EventsRequest,
    Question,
    RecommendationsRequest,
    SuggestionsRequest,
)
from service import metrics
from service.batches import Row, rows_of
from service.cards import serve_card
from service.replies import JsonRoute, Problem, reply
from service.routes import TheShop, may_wait
from service.visit import Visit

router = APIRouter(prefix="/v1", route_class=JsonRoute, tags=["shop"])


@router.post("/events", response_model=EventsReply)
@may_wait
def events(request: EventsRequest, shop: TheShop) -> Response:
    """Store all of the events or none. Each changes its shopper's very next answer."""
    stored = shop.recorder.record(rows_of(request.events, clock.now()))
    metrics.EVENTS.inc(stored)
    return reply(EventsReply(stored, len(request.events) - stored))


@router.post("/suggestions", response_model=SuggestionsReply)
def suggestions(request: SuggestionsRequest, shop: TheShop) -> Response:
    """Queries that the shopper may want. Send a `shown` event if you display them."""
    return reply(serve_card(shop, request))


@router.post("/recommendations", response_model=ItemsReply)
def recommendations(request: RecommendationsRequest, shop: TheShop) -> Response:
    """Items in stock for a query, ranked for the shopper."""
    visit, query = Visit(shop, request), (request.query or "").strip() or None
    if request.item_ids is None:
        items = recommend(visit.scene, visit.shopper, query, request.k, request.filters)
    else:
        items = reorder(visit.scene, visit.shopper, query, request.item_ids, request.filters)
        items = items[: request.k] if "k" in request.model_fields_set else items
    if request.request_id and request.user_id and query:
        visit.record(_tap(request, [item.item_id for item in items]))
    is_known = len(visit.shopper.age) > 0
    return reply(
        ItemsReply(visit.release.id, items, "personal" if is_known else "popular", visit.degraded)
    )


def _tap(request: RecommendationsRequest, shown: list[str]) -> Row:
    tap = Event.model_construct(
        user_id=request.user_id,
        action="search",
        timestamp=request.at,
        query=request.query,
        event_id=f"tap-{request.request_id}-{query_key(request.query):x}",
        request_id=request.request_id,
        item_ids=shown,
    )
    return rows_of([tap], clock.now())[0]


@router.post("/cvr", response_model=CvrReply, responses={409: {"model": Problem}})
def conversion(request: CvrRequest, shop: TheShop) -> Response:
    """The probability that this shopper's click on each item, now, ends in a purchase."""
    visit = Visit(shop, request)
    scores = cvr(visit.scene, visit.shopper, request.item_ids)
    return reply(CvrReply(visit.release.id, scores, visit.degraded))


@router.get("/topics", response_model=TopicsReply)
def topics(shop: TheShop, depth: Annotated[int, Query(ge=1, le=10)] = 10) -> Response:
    """The topic tree. Its ids hold for one release."""
    visit = Visit(shop, Question())
    return Response(visit.served.topics(visit.scene.rules, depth), media_type="application/json")


@router.get("/topics/{topic_id}", response_model=TopicDetail, responses={404: {"model": Problem}})
def topic(topic_id: int, shop: TheShop) -> Response:
    """One topic, with its queries and its most typical items."""
    scene = Visit(shop, Question()).scene
    if not (found := topic_detail(scene.trends.knowledge, scene.rules, topic_id)):
        raise HTTPException(404, "topic_id: the active release has no such topic")
    return reply(found)
