"""Google Merchant Center product feeds: delimited text, RSS 2.0 or Atom."""

import io
from typing import Final
from xml.etree.ElementTree import Element, iterparse

import polars as pl

from maywant.offline.reading.names import squeeze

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
    types = (it.text for it in item.iterfind(f"{_GOOGLE}product_type"))
    return found | {"product_type": " | ".join(filter(None, types)) or found.get("product_type")}


def translate(frame: pl.DataFrame) -> pl.DataFrame:
    """The feed with our columns beside or in place of its own."""
    names = {squeeze(name): name for name in frame.columns}
    found = {ours: names.get(squeeze(theirs)) for ours, theirs in _COLUMNS.items()}
    frame = frame.rename({name: ours for ours, name in found.items() if name and ours not in frame})
    if taxonomy := names.get(squeeze(_TAXONOMY)):
        # Google's category is a path or a bare number, which says nothing to a shopper.
        path = pl.col(taxonomy).cast(pl.String).str.extract(r"^(.*\p{L}.*)$")
        own = [pl.col("category").str.extract(r"(?s)^(.*\S.*)$")] if "category" in frame else []
        frame = frame.with_columns(category=pl.coalesce(*own, path)).drop(taxonomy)
    return frame
