"""Pages and redirects, for every route."""

from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from fastapi import Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, FileSystemLoader

from maywant.storefront.tiles import picture_of
from maywant.storefront.visitor import Visitor

_NOTICES = {
    "favorite": "Added to your favourites.",
    "cart": "Added to your cart.",
    "full": "There is no room for more.",
    "changed": "Your cart has changed, so nothing was ordered. Please check it.",
    "bought": "Thank you for your order. Nothing was charged.",
}


def _link(path: str, **parameters: object) -> str:
    return f"{path}?{urlencode({name: value for name, value in parameters.items() if value})}"


_templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")), autoescape=True
)
_templates.globals |= {"link": _link, "picture_of": picture_of, "notices": _NOTICES}


def page(name: str, visitor: Visitor, status: int = 200, **values: Any) -> Response:
    template = _templates.get_template(f"{name}.html")
    return HTMLResponse(template.render(visitor=visitor, **values), status)


def go(path: str, **parameters: object) -> Response:
    return RedirectResponse(_link(path, **parameters).removesuffix("?"), 303)
