import re
import tomllib

from maywant.commands import check

EVENTS = """user_id,action,timestamp,item_id
ann,click,2024-03-14 09:30,A
bob,click,2024-03-15 10:00,A
,click,2024-03-15 10:00,A
"""


def test_the_report_gives_counts_drops_and_features(folder_of, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    check.run(folder_of({"events.csv": EVENTS}), {})
    printed = capsys.readouterr().out
    assert re.search(r"click +2 +2 +2024-03-14 09:30 +2024-03-15 10:00", printed)
    assert re.search(r"1 +events +no user_id +events.csv, row 4", printed)
    assert re.search(r"conversion scores +no: no purchases", printed)


def test_a_proposal_can_be_pasted_from_a_narrow_terminal(folder_of, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "30")
    check.run(folder_of({"items.csv": "item_id,Product Name,Manufacturer\nA,Mug,Acme\n"}), {})
    pasted = "[data" + capsys.readouterr().out.partition("[data")[2]
    columns = tomllib.loads(pasted)["data"]["items"]["columns"]
    assert columns == {"title": "Product Name", "brand": "Manufacturer"}


def test_the_shop_s_text_is_neither_markup_nor_an_escape(folder_of, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    events = EVENTS + "cy,click,2024-03-15,[/bold]\x1b[2J:smile:\n"
    check.run(folder_of({"events[red].csv": events, "items.csv": "item_id\nA\n"}), {})
    printed = capsys.readouterr().out
    assert "events[red].csv" in printed and r"[/bold]\x1b[2J:smile:" in printed
    assert "\x1b" not in printed


def test_it_says_how_good_cards_would_be_without_searches(folder_of, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    titles = "item_id,title\nA,Wool Hat\nB,Straw Hat\nC,Enamel Mug\nD,Tall Mug\n"
    check.run(folder_of({"items.csv": titles, "events.csv": EVENTS}), {})
    printed = capsys.readouterr().out
    assert re.search(r"likely to be +fair", printed) and re.search("phrases +hat, mug", printed)
    check.run(folder_of({"items.csv": "item_id,title\nA,2520377\n", "events.csv": EVENTS}), {})
    assert re.search(r"likely to be +poor", capsys.readouterr().out)
