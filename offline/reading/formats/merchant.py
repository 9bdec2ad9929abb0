"""Google Merchant Center product feeds: delimited text, RSS 2.0 or Atom."""

import io
from typing import Final
from xml.etree.ElementTree import Element, iterparse

import polars as pl

from maywant.offline.reading.names import squeeze
from maywant.offline.reading.times import is_running

_GOOGLE: Final = "{http://base.google.com/ns/1.0}"
_ATOM: Final = "{http://www.w3.org/2005/Atom}"
_TAXONOMY: Final = "google_product_category"
_COLUMNS: Final = {
    "item_id": "id",
    "group_id": "item_group_id",
    "title": "title",
    "category": "product_type",
    "brand": "brand",
    "price": "price",
    "in_stock": "availability",
    "image_url": "image_link",
    "url": "link",
    "barcode": "gtin",
    "description": "summary",  # in Atom
}


def is_feed(names: list[str]) -> bool:
    squeezed = set(map(squeeze, names))
    marks = {"imagelink", "itemgroupid", "availability", "googleproductcategory"}
    return "id" in squeezed and "itemid" not in squeezed and bool(squeezed & marks)


def read_xml(data: bytes) -> pl.DataFrame:
    rows = []
    for _, element in iterparse(io.BytesIO(data)):
        if element.tag in ("item", f"{_ATOM}entry"):
            rows.append(_fields(element))
            element.clear()
    names = dict.fromkeys(["id", *(name for row in rows for name in row)], pl.String)
    return pl.DataFrame(rows, schema=names)


def _fields(item: Element) -> dict[str, str | None]:
    """Direct children only: g:shipping has a g:price of its own. Google's names win."""
    found: dict[str, str | None] = {}
    for child in sorted(item, key=lambda it: not it.tag.startswith(_GOOGLE)):
        name = child.tag.removeprefix(_GOOGLE).removeprefix(_ATOM)
        found[name] = found.get(name) or child.text or child.get("href")
    found["structured_title"] = item.findtext(f"{_GOOGLE}structured_title/{_GOOGLE}content")
    types = (it.text for it in item.iterfind(f"{_GOOGLE}product_type"))
    return found | {"product_type": " | ".join(filter(None, types)) or found.get("product_type")}


def translate(frame: pl.DataFrame) -> pl.DataFrame:
    """The feed with our columns beside or in place of its own."""
    names = {squeeze(name): name for name in frame.columns}
    found = {ours: names.get(squeeze(theirs)) for ours, theirs in _COLUMNS.items()}
    frame = frame.rename({name: ours for ours, name in found.items() if name and ours not in frame})
    if "category" in frame:  # a list holds several paths, and not the levels of one
        frame = frame.with_columns(category=_given(frame, "category"))
    if structured := names.get("structuredtitle"):
        # Who wrote it may come first: `trained_algorithmic_media:"Stone jug"`.
        text = (
            pl.col(structured)
            .cast(pl.String)
            .str.replace(r"^(default|trained_algorithmic_media)?:", "")
        )
        frame = _filled(frame, "title", text.str.strip_chars(' "')).drop(structured)
    if sale := names.get("saleprice"):
        frame = _on_sale(frame, sale, names.get("salepriceeffectivedate"))
    if taxonomy := names.get(squeeze(_TAXONOMY)):
        # Google's category is a path or a bare number, which says nothing to a shopper.
        path = pl.col(taxonomy).cast(pl.String).str.extract(r"^(.*\p{L}.*)$")
        frame = _filled(frame, "category", path).drop(taxonomy)
    return frame


def _given(frame: pl.DataFrame, name: str) -> pl.Expr:
    if name not in frame:
        return pl.lit(None, pl.String)
    is_a_list = frame[name].dtype == pl.List(pl.String)
    text = pl.col(name).list.join(" | ") if is_a_list else pl.col(name).cast(pl.String)
    return text.str.extract(r"(?s)^(.*\S.*)$")


def _filled(frame: pl.DataFrame, name: str, otherwise: pl.Expr) -> pl.DataFrame:
    return frame.with_columns(pl.coalesce(_given(frame, name), otherwise).alias(name))


def _on_sale(frame: pl.DataFrame, sale: str, dates: str | None) -> pl.DataFrame:
    """The dates are two ISO times with a slash between them."""
    edges = _given(frame, dates or "").str.splitn("/", 2).struct
    days = (edges[side].str.strip_chars().str.head(10) for side in (0, 1))
    running = is_running(*(it.str.to_date("%Y-%m-%d", strict=False) for it in days))
    price = pl.coalesce(pl.when(running).then(_given(frame, sale)), _given(frame, "price"))
    return frame.with_columns(price=price).drop(sale, dates or sale)
