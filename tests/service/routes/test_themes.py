"""A shop whose queries are occasions, and name nothing that it sells."""

from tests import parts
from tests.service.shops import Worker, click


def test_a_rare_query_is_a_theme_too_but_nonsense_is_not(tmp_path):
    (data := tmp_path / "data").mkdir()
    items = [f"i{n},Print {n}" for n in range(120)]
    (data / "items.csv").write_text("\n".join(["item_id,title", *items]))
    chosen = [(n, ("birthday", "wedding")[n % 2]) for n in range(119)] + [(119, "retirement")]
    events = [f"u{n},click,i{n},{query},2026-05-01" for n, query in chosen]
    (data / "events.csv").write_text("\n".join(["user_id,action,item_id,query,timestamp", *events]))
    parts.maywant("train", data, "--home", tmp_path / "home", text_model="none")
    with Worker(tmp_path / "home") as store:
        store.send(click("ada", "i7"))
        assert {"i119", "i7"} <= set(store.item_ids(user_id="ada", query="retirement", k=200))
        assert store.item_ids(user_id="ada", query="wqzx") == []
