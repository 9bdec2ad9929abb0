"""A proposal that passes is right, and one that would be a guess asks."""

import re
import tomllib
import zipfile

import pytest

from maywant.models.core.errors import DataError, SettingsError
from maywant.offline.reading import read_data

DAY = "2024-03-14"


@pytest.fixture
def as_proposed(folder_of):
    def read(name, text, **shared):
        folder = folder_of({name: text})
        with pytest.raises(DataError) as refusal:
            read_data(folder, shared)
        proposal = re.search(r"(?s)\[data\..*", str(refusal.value))[0]
        return read_data(folder, tomllib.loads(proposal)["data"] | shared)[0]

    return read


def test_a_catalogue_with_dates_is_no_log(as_proposed):
    data = as_proposed("stock.csv", f"sku,name,qty,created_at\nA,Awl,3,{DAY}\nB,Bolt,0,{DAY}\n")
    assert data.events.is_empty() and data.items["title"].to_list() == ["Awl", "Bolt"]


def test_order_lines_are_purchases_unless_cancelled_and_a_buyers_name_is_no_title(as_proposed):
    rows = [
        ("Ann", "A", "paid"),
        ("Bo", "A", "paid"),
        ("Cy", "A", "Cancelled"),
        ("Di", "B", "paid"),
    ]
    text = "".join(
        f"{n},{n},{who},{item},{DAY},{state}\n" for n, (who, item, state) in enumerate(rows)
    )
    data = as_proposed("lines.csv", "order_no,customer_id,name,sku,date,status\n" + text)
    assert data.events.select("user_id", "action").rows() == [(it, "purchase") for it in "013"]
    assert data.items.is_empty()


def test_actions_are_found_under_any_name_and_a_filled_column_beats_an_empty_one(as_proposed):
    text = f"customer_id,visitor_id,sku,time,what\n,v,A,{DAY},view\n,v,A,{DAY},buy\n"
    events = as_proposed("log.csv", text).events
    assert events.select("user_id", "action").rows() == [("v", "click"), ("v", "purchase")]


@pytest.mark.parametrize(
    ("text", "asked"),
    [
        (f"user,sku,time\nu,A,{DAY}\n", "action"),
        (f"user,sku,time,event\nu,A,{DAY},view\nu,A,{DAY},4\n", "actions.4"),
        (f"id,user,thing,time,qty\n1,u,A,{DAY},1\n", "columns.item_id"),
    ],
)
def test_what_only_the_shop_knows_is_asked(as_proposed, text, asked):
    with pytest.raises(SettingsError, match=rf'{asked} is still "\?"'):
        as_proposed("events.csv", text)


def test_an_unread_file_gets_its_cause(read, as_proposed):
    text = f"Customer ID,Product ID,Product Name,Quantity,Order Date\nC,P,Crêpe pan,1,{DAY}\n"
    with pytest.raises(DataError, match=r"row 2: the text is not utf-8. Set encoding under \[data"):
        read({"orders.csv": text.encode("cp1252")})
    data = as_proposed("orders.csv", text.encode("cp1252"), encoding="cp1252")
    assert data.items["title"].to_list() == ["Crêpe pan"]
    with pytest.raises(DataError, match=r"feed.xml, line 2: .*N&B.*must be written &amp;"):
        read({"feed.xml": "<rss><channel>\n<item><id>N&B</id></item></channel></rss>"})


def test_rows_are_kept_or_dropped_by_a_value(read):
    files = {"items.csv": "item_id,State,shop\nA,Live,1\nB,draft,1\nC,live,2\nD,,1\n"}
    data, _ = read(files, items={"keep": {"state": ["live", ""]}, "drop": {"shop": 2}})
    assert data.items["item_id"].to_list() == ["A", "D"]
    with pytest.raises(DataError, match=r"no plain column 'kind', which data\.items\.drop names"):
        read(files, items={"drop": {"kind": "x"}})


def log(*users):
    rows = (f"s{n},{user},P,click,{DAY}\n" for n, user in enumerate(users))
    return {"events.csv": "session_id,user_id,item_id,action,timestamp\n" + "".join(rows)}


def test_na_is_no_shopper_and_an_id_with_much_of_the_log_is_named(read):
    data, _ = read(log(41, "NA", "NA"))
    assert data.events["user_id"].to_list() == ["41", "s1", "s2"]
    _, summary = read(log(*range(4), *["guest"] * 16))
    assert "One shopper, 'guest', has 80% of the events." in " ".join(summary.warnings)
    assert "One shopper" not in " ".join(read(log(*range(20)))[1].warnings)


def test_a_catalogue_that_mostly_lacks_titles_or_prices_is_warned_of(read):
    _, summary = read({"items.csv": "item_id,title,price\nA,Awl,1\nB,,2\nC,,3\n"})
    assert summary.warnings == ["Of 3 items, 2 have no title. Check data.items.columns."]


def test_one_event_id_may_have_several_items(read):
    text = "event_id,user_id,action,timestamp,item_id\n"
    data, _ = read({"events.csv": text + "".join(f"e,u,purchase,{DAY},{it}\n" for it in "ABB")})
    assert data.events["item_id"].to_list() == ["A", "B"]


def workbook(path, **sheets):
    def cell(value):
        is_text = isinstance(value, str)
        return (
            f'<c t="inlineStr"><is><t>{value}</t></is></c>' if is_text else f"<c><v>{value}</v></c>"
        )

    office = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    listed = "".join(f'<sheet name="{it}" sheetId="1" r:id="{it}"/>' for it in sheets)
    links = "".join(
        f'<Relationship Id="{it}" Type="{office}/worksheet" Target="worksheets/{it}.xml"/>'
        for it in sheets
    )
    main = f'<Relationship Id="r" Type="{office}/officeDocument" Target="xl/workbook.xml"/>'
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("_rels/.rels", f"<Relationships>{main}</Relationships>")
        book.writestr(
            "xl/workbook.xml", f'<workbook xmlns:r="{office}"><sheets>{listed}</sheets></workbook>'
        )
        book.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        for name, rows in sheets.items():
            cells = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
            book.writestr(
                f"xl/worksheets/{name}.xml",
                f"<worksheet><sheetData>{cells}</sheetData></worksheet>",
            )


def test_a_workbook_is_read_from_its_one_filled_sheet_or_the_named_one(tmp_path):
    rows = [
        ["Spring list"],
        ["item_id", "title", "price"],
        ["007", "Awl, fine", 1.5],
        [5012345678900, "Bolt", 2],
    ]
    expected = [("007", "Awl, fine", 1.5), ("5012345678900", "Bolt", 2)]
    workbook(tmp_path / "items.xlsx", empty=[], cover=[["Read me first"]], stock=rows)
    assert read_data(tmp_path, {})[0].items.select("item_id", "title", "price").rows() == expected
    workbook(tmp_path / "items.xlsx", notes=[["item_id"], ["old"]], stock=rows)
    with pytest.raises(DataError, match=r"'notes', 'stock'\. Set data\.items\.sheet"):
        read_data(tmp_path, {})
    assert len(read_data(tmp_path, {"items": {"sheet": "stock"}})[0].items) == 2
    (tmp_path / "items.xlsx").write_text("no workbook")
    with pytest.raises(DataError, match=r"items\.xlsx cannot be read"):
        read_data(tmp_path, {})


def test_shown_cards_may_have_a_session_and_no_shopper(read):
    data, _ = read({"events.csv": f"session_id,action,request_id,timestamp\ns,shown,r,{DAY}\n"})
    assert data.events["request_id"].to_list() == ["r"]
