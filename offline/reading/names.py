"""Matching the shop's names for columns and actions with ours."""

from typing import Final

from maywant.models.text.normalization import fold
from maywant.offline.reading.mapping import Source

# Only ever proposed, never applied: a shop's "price" or "id" can mean several things.
USUAL_COLUMNS: Final = {
    "user_id": "user customerid customer visitorid clientid shopperid memberid uid sessionid",
    "item_id": "sku productid stockcode articleid variantsku item product asin id",
    "action": "event eventtype eventname behavior behaviortype type",
    "timestamp": "clicktime eventtime time datetime createdat invoicedate orderdate date ts",
    "search_timestamp": "querytime searchtime",
    "query": "searchterm searchquery keyword keywords term",
    "value": "revenue linetotal amount",
    "quantity": "qty",
    "title": "name productname itemname producttitle description",
    "category": "categories productcategory producttype categorycode",
    "brand": "vendor manufacturer",
    "price": "unitprice variantprice regularprice",
    "in_stock": "availability available stock",
    "image_url": "image imagelink imagesrc",
    "group_id": "parentid itemgroupid",
    "url": "link producturl permalink",
    "barcode": "gtin ean upc isbn variantbarcode",
    "description": "bodyhtml longdescription shortdescription",
}
USUAL_ACTIONS: Final = {
    "click": "pv view viewed viewitem productview detailpageview clicked",
    "favorite": "fav favourite wishlist addtowishlist like",
    "cart": "addtocart addcart basket addtobasket",
    "purchase": "buy order transaction purchased bought",
    "search": "query searched",
    "return": "returned refund refunded",
    "remove": "removefromcart removecart removefrombasket",
}


def squeeze(name: str) -> str:
    """What `User ID`, `userId` and `user_id` share."""
    return "".join(filter(str.isalnum, fold(name))) or name.strip()


def known_names(source: Source) -> set[str]:
    """The names by which a header row is recognised."""
    mapped = [column for column in source.columns.values() if isinstance(column, str)]
    usual = [name for names in USUAL_COLUMNS.values() for name in names.split()]
    return set(map(squeeze, (*source.fields, *USUAL_COLUMNS, *mapped, *usual)))
