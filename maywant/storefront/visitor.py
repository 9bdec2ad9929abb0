"""Who is shopping, and what is in their cart. A real shop has its own sessions for this."""

import re
import secrets
from typing import Annotated, Any
from urllib.parse import quote, unquote

from fastapi import Depends, Request, Response

from maywant.client import AsyncClient
from maywant.models.api.replies import Item

_TOKEN, _CART, _FAVORITES = "maywant_shopper", "maywant_cart", "maywant_favorites"
_KEPT_SECONDS = 365 * 86_400
_COOKIE_BYTES = 3_500  # browsers drop a cookie of over 4,096


class Visitor:
    def __init__(self, request: Request) -> None:
        self._request = request
        self.maywant: AsyncClient = request.app.state.maywant
        self._token = request.cookies.get(_TOKEN, "")
        self.cart, self.favorites = (
            [unquote(part) for part in request.cookies.get(name, "").split("|") if part]
            for name in (_CART, _FAVORITES)
        )
        if not re.fullmatch(r"[0-9a-f]{24}", self._token):
            self.start_afresh()

    @property
    def user_id(self) -> str:
        """The browser never chooses this, or anyone could read a customer's card."""
        return f"guest-{self._token}"

    def start_afresh(self) -> None:
        self._token, self.cart, self.favorites = secrets.token_hex(12), [], []

    async def did(self, action: str, **fields: Any) -> None:
        await self.maywant.send_events([{"user_id": self.user_id, "action": action, **fields}])

    async def on_sale(self, item_id: str) -> Item | None:
        """This shop has no database, so it borrows titles and prices. Unknown items score 0."""
        found = await self.maywant.recommendations(item_ids=[item_id])
        return next((item for item in found.items if item.title or item.score), None)

    def remember(self, response: Response) -> None:
        # A form on another site arrives without our cookies, and must not replace them.
        if self._request.method != "GET" and _TOKEN not in self._request.cookies:
            return
        lists = {_CART: _packed(self.cart), _FAVORITES: _packed(self.favorites)}
        for name, value in {_TOKEN: self._token, **lists}.items():
            if value != self._request.cookies.get(name, ""):
                response.set_cookie(name, value, _KEPT_SECONDS, httponly=True, samesite="lax")


def has_room(item_ids: list[str]) -> bool:
    return len(_packed(item_ids)) <= _COOKIE_BYTES


def _packed(item_ids: list[str]) -> str:
    return "|".join(quote(item_id, safe="") for item_id in item_ids)


async def _visitor(request: Request) -> Visitor:
    visitor: Visitor = request.state.visitor
    return visitor


TheVisitor = Annotated[Visitor, Depends(_visitor)]
