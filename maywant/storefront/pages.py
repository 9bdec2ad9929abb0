"""The shop's pages. Each tells the service what the shopper did, or asks it what to show."""

from contextlib import suppress

from fastapi import APIRouter, HTTPException, Request, Response

from maywant.client import ApiError
from maywant.models.api.fields import Id, Query
from maywant.storefront.rendering import go, page
from maywant.storefront.visitor import TheVisitor

router = APIRouter()


@router.get("/")
async def home(visitor: TheVisitor, notice: str = "") -> Response:
    found = await visitor.maywant.recommendations(visitor.user_id, k=22)
    topics = (await visitor.maywant.topics(depth=1)).topics
    return page("home", visitor, found=found, topics=topics, notice=notice)


@router.get("/topics/{topic_id}")
async def topic(visitor: TheVisitor, topic_id: int) -> Response:
    found = await visitor.maywant.topic(topic_id)
    parent = await visitor.maywant.topic(found.parent) if found.parent else None
    return page("topic", visitor, topic=found, parent=parent)


@router.get("/search")
async def search(visitor: TheVisitor, q: Query = "", request_id: Id | None = None) -> Response:
    """With a card's `request_id` the service records the tap. A typed search we send ourselves."""
    if not (query := q.strip()):
        return go("/")
    found = await visitor.maywant.recommendations(visitor.user_id, query, request_id=request_id)
    if not request_id:
        await visitor.did("search", query=query, item_ids=[item.item_id for item in found.items])
    return page("search", visitor, found=found, query=query, tapped=bool(request_id))


@router.get("/click")
async def click(visitor: TheVisitor, item_id: Id, q: Query | None = None) -> Response:
    """Apart from the item's page, so that reloading that page is no second click."""
    await visitor.did("click", item_id=item_id, query=q)
    return go("/item", item_id=item_id, q=q)


@router.get("/item")
async def item(visitor: TheVisitor, item_id: Id, q: Query = "", notice: str = "") -> Response:
    maywant = visitor.maywant
    found = await visitor.on_sale(item_id)
    # A list to reorder keeps an unknown id, and leaves out one that is not on sale.
    if not found and (await maywant.recommendations(item_ids=[item_id])).items:
        raise HTTPException(404)
    conversion = None
    with suppress(ApiError):  # a shop without purchases has no such model
        (conversion,) = (await maywant.cvr(visitor.user_id, [item_id])).scores
    similar = await maywant.related([item_id], "similar", visitor.user_id, k=4)
    together = await maywant.related([item_id], "together", visitor.user_id, k=4)
    shown = {"item": found, "conversion": conversion, "similar": similar, "together": together}
    return page("item", visitor, 200, query=q, notice=notice, **shown)


@router.post("/restart")
async def restart(visitor: TheVisitor) -> Response:
    visitor.start_afresh()
    return go("/")


async def not_found(request: Request, _: Exception) -> Response:
    return page("problem", request.state.visitor, 404, heading="There is no such page")


async def service_failed(request: Request, error: Exception) -> Response:
    if isinstance(error, ApiError) and error.status == 404:
        return await not_found(request, error)
    heading = "The shop cannot answer just now"
    is_silent = isinstance(error, ApiError) and error.status is None
    detail = "The recommendation service did not answer." if is_silent else str(error)
    again = {"method": request.method, "address": f"{request.url.path}?{request.url.query}"}
    return page("problem", request.state.visitor, 502, heading=heading, detail=detail, again=again)
