"""The cart, the order and the favourites."""

import asyncio
import secrets
from collections import Counter
from dataclasses import dataclass
from zlib import crc32

from fastapi import APIRouter, Response

from maywant.models.api.fields import Id, Query
from maywant.models.api.replies import Item
from maywant.storefront.rendering import go, page
from maywant.storefront.visitor import TheVisitor, Visitor, has_room

router = APIRouter()


@dataclass(frozen=True)
class Line:
    item_id: str
    quantity: int
    item: Item | None  # if it is on sale

    @property
    def value(self) -> float:
        return self.quantity * (self.item.price or 0) if self.item else 0


async def _lines(visitor: Visitor, item_ids: list[str]) -> list[Line]:
    counts = Counter(item_ids)
    items = await asyncio.gather(*map(visitor.on_sale, counts))
    return [Line(*counted, item) for counted, item in zip(counts.items(), items, strict=True)]


def _stamp(visitor: Visitor, lines: list[Line]) -> int:
    """An order holds only for the cart that the shopper was looking at."""
    seen = [(it.item_id, it.quantity, it.value, bool(it.item)) for it in lines]
    return crc32(repr((visitor.user_id, seen)).encode()) + 1


@router.post("/cart")
async def add_to_cart(visitor: TheVisitor, item_id: Id, q: Query | None = None) -> Response:
    if fits := has_room(cart := [*visitor.cart, item_id]):
        await visitor.did("cart", item_id=item_id, query=q)
        visitor.cart = cart
    return go("/item", item_id=item_id, q=q, notice="cart" if fits else "full")


@router.post("/cart/remove")
async def remove_from_cart(visitor: TheVisitor, item_id: Id) -> Response:
    await visitor.did("remove", item_id=item_id)
    visitor.cart = [other for other in visitor.cart if other != item_id]
    return go("/cart")


@router.get("/cart")
async def cart(visitor: TheVisitor, notice: str = "") -> Response:
    lines = await _lines(visitor, visitor.cart)
    ids = [it.item_id for it in lines]
    together = await visitor.maywant.related(ids, "together", visitor.user_id, k=4)
    order = {"order": secrets.token_hex(8), "stamp": _stamp(visitor, lines)}
    return page("cart", visitor, lines=lines, order=order, together=together, notice=notice)


@router.post("/buy")
async def buy(visitor: TheVisitor, order: Id, stamp: int) -> Response:
    """A second click sends the same `order`, so its events are dropped as retries."""
    lines = await _lines(visitor, visitor.cart)
    if stamp != _stamp(visitor, lines) or not all(it.item for it in lines):
        return go("/cart", notice="changed" if lines else None)
    purchase = {"user_id": visitor.user_id, "action": "purchase", "event_id": f"order-{order}"}
    await visitor.maywant.send_events(
        purchase | {"item_id": it.item_id, "quantity": it.quantity, "value": it.value or None}
        for it in lines
    )
    visitor.cart = []
    return go("/", notice="bought")


@router.post("/favorite")
async def favorite(visitor: TheVisitor, item_id: Id, q: Query | None = None) -> Response:
    if fits := has_room(favorites := [*dict.fromkeys([item_id, *visitor.favorites])]):
        await visitor.did("favorite", item_id=item_id, query=q)
        visitor.favorites = favorites
    return go("/item", item_id=item_id, q=q, notice="favorite" if fits else "full")


@router.get("/favorites")
async def favorites(visitor: TheVisitor) -> Response:
    lines = await _lines(visitor, visitor.favorites)
    return page("favorites", visitor, items=[it.item for it in lines if it.item])
