"""Shop platforms' exports, under their own names and with no mapping. The values are invented."""

import json

import pytest

from maywant.models.catalogue.categories import paths
from maywant.models.core.errors import DataError

SHOPIFY = """\
Handle,Title,Body (HTML),Vendor,Product Category,Type,Published,Option1 Name,Option1 Value,\
Variant SKU,Variant Inventory Tracker,Variant Inventory Qty,Variant Inventory Policy,\
Variant Price,Variant Barcode,Image Src,Variant Image,Status,SEO Title
cape,Rain cape,"<p>Dry,
always</p>",Orlo,Uncategorized,"Capes, long",true,Size,S,'001,shopify,2,deny,40.00,'0042,\
/c1.jpg,,active,x
cape,,,,,,,,M,C-M,shopify,0,deny,42.00,,/c2.jpg,/m.jpg,,
cape,,,,,,,,L,C-M,shopify,0,continue,44.00,,,,,
cape,,,,,,,,,,,,,,,/c3.jpg,,,
muff,Ear muff,,Orlo,Apparel > Hats,,true,Title,Default Title,,,0,deny,9.00,,,,active,
cowl,Cowl,,Orlo,,,true,Colour,Red,,shopify,1,deny,20.00,,,,active,
cowl,,,,,,,,Blue,,shopify,1,deny,20.00,,,,,
soon,Sou'wester,,Orlo,,,true,Title,Default Title,SW,,,deny,30.00,,,,draft,
gone,Gaiter,,Orlo,,,false,Title,Default Title,GA,,,deny,30.00,,,,active,
"""
ORDERS = """\
Name,Email,Financial Status,Created at,Lineitem quantity,Lineitem name,Lineitem price,\
Lineitem sku,Cancelled at,Lineitem discount
#1,a@example.com,paid,2024-03-14 09:30:00 +0100,2,Rain cape - S,40.00,001,,5.00
#1,,,,1,Ear muff,9.00,,,0
#1,,,,1,Ear muff,9.00,,,0
#2,b@example.com,refunded,2024-03-15 10:00:00 +0100,1,Rain cape - M,42.00,C-M,,0
#2,b@example.com,,2024-03-15 10:00:00 +0100,1,Ear muff,9.00,,,0
#3,c@example.com,paid,2024-03-16 11:00:00 +0100,1,Ear muff,9.00,,2024-03-16 12:00:00 +0100,0
#4,,pending,2024-03-17 11:00:00 +0100,1,Cowl - Blue,20.00,,,0
"""
WOOCOMMERCE = """\
ID,Type,SKU,Name,Published,Visibility in catalog,Description,Date sale price ends,In stock?,\
Sale price,Regular price,Categories,Images,Parent,Attribute 1 name,Attribute 1 value(s),\
Attribute 2 name,Attribute 2 value(s)
1,variable,smock,Smock,1,visible,Of linen.\\nWashable.,,1,,,"Gifts, Home & Garden > Wear",\
"https://x.example/1.jpg, https://x.example/2.jpg",,Size,"S, L",Cloth,"Linen\\, raw"
2,variation,smock-s,Smock - S,1,visible,,,1,19,30,,,smock,Size,S,,
3,variation,,Smock - L,1,visible,,2020-01-01 23:59:59,backorder,19,32,,,id:1,Size,L,,
4,variable,bib,Bib,1,hidden,,,1,,,Wear,,,,,,
5,variation,bib-s,Bib - S,1,visible,,,1,,5,,,bib,,,,
6,simple,vat,Dye vat,'-1,visible,,,1,,70,Tools,,,,,,
7,"simple, virtual",,Lesson,1,visible,,,0,,50,Uncategorized,,,,,,
"""
MAGENTO = """\
sku,store_view_code,product_type,categories,name,product_online,visibility,price,special_price,\
special_price_to_date,url_key,base_image,created_at,additional_attributes,qty,is_in_stock,\
manage_stock,configurable_variations
T-S,,simple,,Tabard-S,1,Not Visible Individually,20.0000,15.0000,,t-s,,"14/03/24, 09:30",\
"size=S,has_options=0",3,1,1,
T-L,,simple,,Tabard-L,1,Not Visible Individually,20.0000,15.0000,01/02/20,t-l,,,size=L,0,0,1,
T,,configurable,"Default Category/Wear/Tabards, long,Default Category/Sale",Tabard,1,\
"Catalog, Search",,,,tabard,/t/a/t.jpg,,manufacturer=Orlo,0,1,1,"sku=T-S,size=S|sku=T-L,size=L"
T,de,configurable,,Kasack,,,,,,,,,,,,,
PIN,,simple,Default Category,Pin,1,Catalog,2.0000,,,pin,,,,0,0,0,
OFF,,simple,,Sash,2,Catalog,2.0000,,,,,,,5,1,1,
PART,,simple,,Toggle,1,Not Visible Individually,1.0000,,,,,,,5,1,1,
"""


def column(data, name):
    return dict(data.items.select("item_id", data.items[name].alias("it")).rows())


def purchases(data):
    assert set(data.events["action"]) == {"purchase"}
    return sorted(data.events.select("user_id", "item_id", "value").rows())


def test_shopify_variants_carry_their_product_and_hidden_ones_are_left_out(read):
    data, summary = read({"products_export_1.csv": SHOPIFY})
    assert data.items.select("item_id", "group_id", "title", "price", "in_stock").rows() == [
        ("001", "cape", "Rain cape", 40, True),
        ("C-M", "cape", "Rain cape", 42, False),
        ("cape:L", "cape", "Rain cape", 44, True),  # on back order, with a SKU that is taken
        ("muff", "muff", "Ear muff", 9, True),  # its stock is not tracked
        ("cowl:Red", "cowl", "Cowl", 20, True),
        ("cowl:Blue", "cowl", "Cowl", 20, True),
    ]
    first, second, *_ = data.items.rows(named=True)
    assert (first["barcode"], first["url"], first["description"]) == (
        "0042",
        "/products/cape",
        "Dry, always",
    )
    assert (first["image_url"], second["image_url"], second["brand"]) == (
        "/c1.jpg",
        "/m.jpg",
        "Orlo",
    )
    assert paths(second["category"]) == [["Capes, long"]]
    assert json.loads(second["attributes"]) == {"Size": ["M"]}
    assert summary.unread_columns == {"items": ["SEO Title"]}


def test_shopifys_newer_column_names(read):
    text = (
        "Title,URL handle,Status,SKU,Price,Continue selling when out of stock,Inventory quantity\n"
    )
    data, _ = read({"products.csv": text + "Cap,cap,Active,,5,deny,0\nHat,hat,Active,H,6,TRUE,0\n"})
    assert column(data, "in_stock") == {"cap": False, "H": True}


def test_shopify_orders_join_the_products_by_sku_or_name(read):
    data, _ = read({"products_export_1.csv": SHOPIFY, "orders_export_1.csv": ORDERS})
    assert purchases(data) == [
        ("a@example.com", "001", 75),
        ("a@example.com", "muff", 18),
        ("order #4", "cowl:Blue", 20),
    ]


def test_a_later_export_of_an_order_overrules_an_earlier(read):
    later = ORDERS.replace("paid,2024-03-14", "refunded,2024-03-14")
    data, _ = read({"orders_export_1.csv": ORDERS, "orders_export_2.csv": later})
    assert purchases(data) == [("order #4", "Cowl - Blue", 20)]


def test_orders_do_not_double_the_purchases_of_other_files(read):
    tracked = (
        "user_id,action,timestamp,item_id\nu,purchase,2024-03-17,muff\nv,purchase,2024-03-18,muff\n"
    )
    data, _ = read({"orders_export.csv": ORDERS, "events.csv": tracked})
    assert set(data.events["user_id"]) == {"a@example.com", "u", "v"}


def test_an_export_is_only_proposed_beside_another_catalogue(read):
    data, summary = read({"items.csv": "item_id,title\nA,Awl\n", "products_export.csv": SHOPIFY})
    assert column(data, "title") == {"A": "Awl"}
    assert 'format = "shopify"' in summary.proposals[0]


def test_a_named_format_refuses_another_file(read):
    with pytest.raises(DataError, match="lacks the columns of a magento export"):
        read({"items.csv": SHOPIFY}, items={"format": "magento"})


def test_woocommerce_variations_inherit_and_sales_end(read):
    data, _ = read({"wc-product-export-4-3-2024-17.csv": WOOCOMMERCE})
    assert data.items.select("item_id", "group_id", "price", "in_stock").rows() == [
        ("smock-s", "smock", 19, True),
        ("3", "smock", 32, True),
        ("7", None, 50, False),
    ]
    small, _, lesson = data.items.rows(named=True)
    assert paths(small["category"]) == [["Gifts"], ["Home & Garden", "Wear"]]
    assert (small["image_url"], small["description"]) == (
        "https://x.example/1.jpg",
        "Of linen. Washable.",
    )
    assert json.loads(small["attributes"]) == {"Size": ["S"], "Cloth": ["Linen, raw"]}
    assert lesson["category"] is None


BY_ORDER = "order_id,order_date,status,billing_email,"
PARTS = ("Name", "id", "SKU", "Quantity", "Total")
WOO_ORDERS = {
    "a row for each line": """\
Order Number,Order Status,Order Date,Email (Billing),SKU,Item Name,Quantity (- Refund),Item Cost
9,Completed,2024-03-14 09:30,a@example.com,smock-s,Smock - S,2,19
9,Completed,2024-03-14 09:30,a@example.com,,Smock - L,1,32
9,Completed,2024-03-14 09:30,a@example.com,,Lesson,0,50
10,Pending payment,2024-03-14 09:40,b@example.com,smock-s,Smock - S,1,19
""",
    "packed lines": f"""\
{BY_ORDER}line_item_1,line_item_2
9,2024-03-14 09:30:00,completed,a@example.com,name:Smock|product_id:1|sku:smock-s|quantity:2|\
total:38.00|sub_total:40,name:Smock|product_id:1|sku:|quantity:1|total:32.00|variation_id:3
10,2024-03-14 09:40:00,wc-failed,b@example.com,name:Lesson|product_id:7|quantity:1|total:50,
""",
    "one list of lines": f"""\
{BY_ORDER}line_items
9,2024-03-14 09:30:00,processing,a@example.com,id:5|name:Smock|sku:smock-s|quantity:2|total:38;\
id:6|name:Smock - L|sku:|quantity:1|total:32
""",
    "numbered columns": f"""\
{BY_ORDER}{",".join(f"Product Item {n} {it}" for n in (1, 2) for it in PARTS)}
9,2024-03-14 09:30:00,completed,a@example.com,Smock,1,smock-s,2,38,Smock - L,3,,1,32
10,2024-03-14 09:40:00,cancelled,b@example.com,Lesson,7,,1,50,,,,,
""",
}


@pytest.mark.parametrize("layout", WOO_ORDERS)
def test_woocommerce_orders(read, layout):
    data, _ = read({"wc-product-export.csv": WOOCOMMERCE, "orders-2024.csv": WOO_ORDERS[layout]})
    assert purchases(data) == [("a@example.com", "3", 32), ("a@example.com", "smock-s", 38)]


def test_magento_children_are_shown_as_their_parent(read):
    data, _ = read({"catalog_product_20240314.csv": MAGENTO})
    assert data.items.select(
        "item_id", "group_id", "title", "brand", "price", "in_stock"
    ).rows() == [
        ("T-S", "T", "Tabard", "Orlo", 15, True),
        ("T-L", "T", "Tabard", "Orlo", 20, False),
        ("PIN", None, "Pin", None, 2, True),
    ]
    small = data.items.row(0, named=True)
    assert paths(small["category"]) == [["Wear", "Tabards, long"], ["Sale"]]
    assert (small["url"], small["image_url"]) == (
        "/tabard.html",
        "/media/catalog/product/t/a/t.jpg",
    )
    assert json.loads(small["attributes"]) == {"manufacturer": ["Orlo"], "size": ["S"]}


def test_prestashops_list_and_its_import_layout(read):
    listed = """\
"Product ID";Image;Name;Reference;Category;"Price (tax excl.)";"Price (tax incl.)";Quantity;Status
1;https://x.example/1.jpg;Ladle;L-1;Kitchen;10.000000;"12,00 €";4;1
2;;Whisk;;Home;5.000000;"6,00 €";0;1
3;;Sieve;S-1;Kitchen;5.000000;"6,00 €";9;0
"""
    data, _ = read({"product_2024-03-14_093000.csv": listed})
    assert data.items.select("item_id", "category", "price", "in_stock").rows() == [
        ("L-1", "Kitchen", 12, True),
        ("2", None, 6, False),
    ]
    badges = listed.replace(";4;1", ";4;0")
    assert column(read({"product.csv": badges})[0], "in_stock") == {
        "L-1": True,
        "2": False,
        "S-1": True,
    }
    full = """\
Product ID;Active (0/1);Name *;Categories (x,y,z...);Price tax excluded;Discount percent;\
Reference #;Quantity;Visibility;Feature(Name:Value:Position)
1;1;Ladle;Kitchen,Home,Gifts;10;25;L-1;4;both;Length:30 cm:1
2;1;Whisk;Kitchen;5;;W-1;4;none;
"""
    (ladle,) = read({"products.csv": full})[0].items.rows(named=True)
    assert (ladle["price"], paths(ladle["category"])) == (7.5, [["Kitchen"], ["Gifts"]])
    assert json.loads(ladle["attributes"]) == {"Length": ["30 cm"]}


def test_snowplow_goes_by_the_device_where_nobody_is_logged_in(read):
    kinds = ("product_view", "list_view", "add_to_cart", "remove_from_cart", "transaction")
    text = "domain_userid,user_id,derived_tstamp,ecommerce_action_type,product_id\n"
    text += "".join(f"d,,2024-03-14 09:3{n}:00.120,{it},P\n" for n, it in enumerate(kinds))
    data, _ = read({"product_interactions.csv": text})
    assert data.events.select("user_id", "action").rows() == [
        ("d", it) for it in ("click", "cart", "remove", "purchase")
    ]


def viewed(*items):
    event = {"event_name": "view_item", "event_params": [], "user_pseudo_id": "d"}
    return [
        event | {"event_timestamp": 1710408600000000 + n, "items": [it]}
        for n, it in enumerate(items)
    ]


def test_a_trackers_other_ids_join_the_catalogue_unless_they_are_doubtful(read):
    catalogue = (
        "item_id,group_id,title,sku\nA1,A,Awl,x-1\nA2,A,Awl,x-2\n"
        "B,,Bodkin,\nC,,Bodkin,\n77,,Tack,\n"
    )
    events = viewed(
        {"item_id": "X-2"},
        {"item_id": "shopify_GB_5_77"},
        {"item_id": "shopify_GB_6_88", "item_name": "Awl"},
        {"item_id": "9", "item_name": "Bodkin"},
    )
    data, _ = read({"items.csv": catalogue, "events_20240314.jsonl": events})
    assert data.events.sort("timestamp")["item_id"].to_list() == ["A2", "77", "A", "9"]


def test_ids_that_cannot_be_joined_come_with_advice(read):
    _, summary = read({"products_export.csv": SHOPIFY, "events.jsonl": viewed({"item_id": "123"})})
    assert "a column named sku" in " ".join(summary.warnings)


def test_a_spreadsheets_spellings_change_no_sale_and_no_parent(read):
    saved = WOOCOMMERCE.replace("2020-01-01 23:59:59", "31/01/2020 23:59").replace(
        "\n1,var", "\n1.0,var"
    )
    assert read({"wc.csv": saved})[0].items.equals(read({"wc.csv": WOOCOMMERCE})[0].items)
    with pytest.raises(
        DataError, match=r"row 4: either the day or the month.*data\.items\.date_format"
    ):
        read({"wc.csv": saved.replace("31/01", "02/01")})


def test_stray_purchases_in_other_files_hide_no_orders(read):
    stray = (
        "user_id,action,timestamp,item_id\nu,purchase,2020-01-01,muff\nu,purchase,2025-01-01,muff\n"
    )
    data, _ = read({"orders_export.csv": ORDERS, "events.csv": stray})
    assert set(data.events["user_id"]) == {"a@example.com", "order #4", "u"}
