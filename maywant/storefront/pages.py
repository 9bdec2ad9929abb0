"""The shop's pages. Each tells the service what the shopper did, or asks it what to show."""

from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, FileSystemLoader

from maywant.client import ApiError
from maywant.models.api.fields import Id, Query
from maywant.models.api.replies import Item, Topic
from maywant.storefront.tiles import picture_of
from maywant.storefront.visitor import TheVisitor, Visitor

router = APIRouter()

_TOPICS_ON_HOME = 24
_NOTICES = {
    "favorite": "Added to your favourites.",
    "cart": "Added to your cart.",
    "full": "Your cart is full.",
    "bought": "Thank you for your order. Nothing was charged.",
}


def _link(path: str, **parameters: object) -> str:
    return f"{path}?{urlencode({name: value for name, value in parameters.items() if value})}"


_templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")), autoescape=True
)
_templates.globals |= {"link": _link, "picture_of": picture_of, "notices": _NOTICES}


def _page(name: str, visitor: Visitor, status: int = 200, **values: Any) -> Response:
    template = _templates.get_template(f"{name}.html")
    return HTMLResponse(template.render(visitor=visitor, **values), status)


def _go(path: str, **parameters: object) -> Response:
    return RedirectResponse(_link(path, **parameters).removesuffix("?"), 303)


@router.get("/")
async def home(visitor: TheVisitor, notice: str = "") -> Response:
    found = await visitor.maywant.recommendations(visitor.user_id, k=22)
    topics = sorted(_leaves((await visitor.maywant.topics()).topics), key=lambda it: -it.size)
    return _page("home", visitor, found=found, topics=topics[:_TOPICS_ON_HOME], notice=notice)


def _leaves(topics: list[Topic]) -> list[Topic]:
    return [leaf for topic in topics for leaf in _leaves(topic.children) or [topic]]


@router.get("/topics/{topic_id}")
async def topic(visitor: TheVisitor, topic_id: int) -> Response:
    return _page("topic", visitor, topic=await visitor.maywant.topic(topic_id))


@router.get("/search")
async def search(visitor: TheVisitor, q: Query = "", request_id: Id | None = None) -> Response:
    """With a card's `request_id` the service records the tap. A typed search we send ourselves."""
    if not (query := q.strip()):
        return _go("/")
    found = await visitor.maywant.recommendations(visitor.user_id, query, request_id=request_id)
    if not request_id:
        await visitor.did("search", query=query, item_ids=[item.item_id for item in found.items])
    return _page("search", visitor, found=found, query=query, tapped=bool(request_id))


@router.get("/click")
async def click(visitor: TheVisitor, item_id: Id, q: Query | None = None) -> Response:
    """Apart from the item's page, so that reloading that page is no second click."""
    await visitor.did("click", item_id=item_id, query=q)
    return _go("/item", item_id=item_id, q=q)


@router.get("/item")
async def item(visitor: TheVisitor, item_id: Id, q: Query = "", notice: str = "") -> Response:
    if not (found := await _on_sale(visitor, [item_id])):
        raise HTTPException(404)
    conversion = None
    with suppress(ApiError):  # a shop without purchases has no such model
        (conversion,) = (await visitor.maywant.cvr(visitor.user_id, [item_id])).scores
    more = await visitor.maywant.recommendations(
        visitor.user_id, k=4, filters={"exclude": [item_id]}
    )
    return _page(
        "item", visitor, item=found[0], conversion=conversion, more=more, query=q, notice=notice
    )


async def _on_sale(visitor: Visitor, item_ids: list[str]) -> list[Item]:
    """This shop has no database, so it borrows titles and prices. Unknown items score 0."""
    found = await visitor.maywant.recommendations(item_ids=item_ids)
    return [item for item in found.items if item.title or item.score]


@router.post("/favorite")
async def favorite(visitor: TheVisitor, item_id: Id, q: Query | None = None) -> Response:
    await visitor.did("favorite", item_id=item_id, query=q)
    return _go("/item", item_id=item_id, q=q, notice="favorite")


@router.post("/cart")
async def add_to_cart(visitor: TheVisitor, item_id: Id, q: Query | None = None) -> Response:
    if added := visitor.add_to_cart(item_id):
        await visitor.did("cart", item_id=item_id, query=q)
    return _go("/item", item_id=item_id, q=q, notice="cart" if added else "full")


@router.post("/cart/remove")
async def remove_from_cart(visitor: TheVisitor, item_id: Id) -> Response:
    visitor.cart = [other for other in visitor.cart if other != item_id]
    return _go("/cart")


@router.get("/cart")
async def cart(visitor: TheVisitor) -> Response:
    items = await _on_sale(visitor, visitor.cart)
    visitor.cart = [item.item_id for item in items]
    return _page("cart", visitor, items=items, total=sum(item.price or 0 for item in items))


@router.post("/buy")
async def buy(visitor: TheVisitor) -> Response:
    if not (items := await _on_sale(visitor, visitor.cart)):
        return _go("/cart")
    await visitor.maywant.send_events(
        {"user_id": visitor.user_id, "action": "purchase", "item_id": it.item_id, "value": it.price}
        for it in items
    )
    visitor.cart = []
    return _go("/", notice="bought")


@router.post("/restart")
async def restart(visitor: TheVisitor) -> Response:
    visitor.start_afresh()
    return _go("/")


async def not_found(request: Request, _: Exception) -> Response:
    return _page("problem", request.state.visitor, 404, heading="There is no such page")


async def service_failed(request: Request, error: Exception) -> Response:
    if isinstance(error, ApiError) and error.status == 404:
        return await not_found(request, error)
    heading = "The shop cannot answer just now"
    return _page("problem", request.state.visitor, 502, heading=heading, detail=str(error))
