"""Matching the shop's names for columns and actions with ours."""

from typing import Final

from maywant.models.text.normalization import fold
from maywant.offline.reading.mapping import Source

# Only ever proposed, never applied: a shop's "price" or "id" can mean several things.
USUAL_COLUMNS: Final = {
    "user_id": (
        "user customerid customer shopperid memberid uid email customeremail visitorid clientid "
        "userpseudoid domainuserid sessionid"
    ),
    "device_id": "visitorid clientid anonymousid cookieid userpseudoid domainuserid usersession",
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
    "purchase": "buy order ordered transaction purchased bought ordercompleted",
    "search": "query searched",
    "return": "returned refund refunded",
    "remove": "removefromcart removecart removefrombasket",
    "ignore": (
        "pageview page scroll impression zoom hover share login logout signup sessionstart "
        "firstvisit userengagement viewitemlist listview viewcart checkout begincheckout"
    ),
}
USUAL_IN_ORDERS: Final = (
    "order orders invoice transaction transactions purchase purchases sales receipt"
)
USUAL_IN_VIEWS: Final = "click clicks clicked view views viewed pageviews"
USUAL_UNPAID: Final = "cancelled canceled refunded returned voided failed"


def squeeze(name: str) -> str:
    """What `User ID`, `userId` and `user_id` share."""
    return "".join(filter(str.isalnum, fold(name))) or name.strip()


def known_names(source: Source) -> set[str]:
    """The names by which a header row is recognised."""
    mapped = [column for column in source.columns.values() if isinstance(column, str)]
    usual = [name for names in USUAL_COLUMNS.values() for name in names.split()]
    return set(map(squeeze, (*source.fields, *USUAL_COLUMNS, *mapped, *usual)))
