"""`maywant export` gives the service's own answers, and leaves no trace."""

import polars as pl
import pytest

from maywant.commands import export
from maywant.models.core.errors import MaywantError
from maywant.models.settings import Settings
from tests import parts
from tests.service.shops import CAMERA, Worker, click, in_log, logged

SCARF = "sku-10065-1"  # one of several variants
FORMULA = '=HYPERLINK("x")'


def exported(home, kind, shoppers=None, k=None, name="out.parquet"):
    listed = home.parent / "shoppers.csv"
    listed.write_text(shoppers or "")
    export.run(kind, path := home.parent / name, home, Settings(), listed if shoppers else None, k)
    return pl.read_parquet(path) if path.suffix == ".parquet" else pl.read_csv(path)


def test_listed_shoppers_get_the_services_lists_under_their_own_ids(home, customer):
    ids = ["Ada@example.com", customer, "stranger"]
    with Worker(home) as service:
        service.send(click("ada@example.com", CAMERA))
        in_log(home)
        blocked, sold_out = service.item_ids(user_id=ids[0], k=2)
        service.put("rules/no", kind="block", item_id=blocked)
        service.put("items", items=[{"item_id": sold_out, "in_stock": False}])
        lists = [it for user in ids for it in service.item_ids(user_id=user, k=3)]
        cards = [
            it["query"]
            for user in ids
            for it in service.post("preview", user_id=user)["suggestions"]
        ]
    before = logged(home)
    items = exported(home, "items", "\n".join(ids), k=3)
    assert items["item_id"].to_list() == lists and not {blocked, sold_out} & set(lists)
    assert items["user_id"].unique(maintain_order=True).to_list() == ids
    assert (
        exported(home, "cards", "Name,Email\n" + "".join(f"x,{it}\n" for it in ids))[
            "query"
        ].to_list()
        == cards
    )
    assert logged(home).equals(before)


def test_everyone_is_each_shopper_once_without_the_deleted(home, shop, customer, tmp_path):
    other = shop.events["user_id"].drop_nulls().max()
    with Worker(home) as service:
        service.send(click("cookie"), click(FORMULA))
        service.post("merges", user_id="cookie", into=other)
        service.delete(f"users/{customer}")
    parts.maywant("export", "items", tmp_path / "all.csv", "--k", 1, "--home", home)
    ids = pl.read_csv(tmp_path / "all.csv")["user_id"]
    assert sorted(ids) == sorted(
        {*shop.events["user_id"].drop_nulls(), *shop.users["user_id"], f"'{FORMULA}"} - {customer}
    )


def test_each_product_gets_its_related_items(home):
    with Worker(home) as service:
        expected = service.post("related", item_ids=[SCARF], kind="similar", k=2)["items"]
        group = service.admin.get(f"/v1/items/{SCARF}").json()["group_id"]
    found = exported(home, "similar", k=2).filter(for_item_id=group)
    assert found.select("rank", "item_id", "title").rows() == [
        (rank, it["item_id"], it["title"]) for rank, it in enumerate(expected, 1)
    ]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"name": "out.xlsx"}, "must end in"),
        ({"shoppers": "a,b\n1,2\n"}, "needs a column named user_id or email"),
        ({"shoppers": "ada", "name": "shoppers.csv"}, "is the file of shoppers"),
    ],
)
def test_a_wrong_file_is_refused(home, arguments, cause):
    with pytest.raises(MaywantError, match=cause):
        exported(home, "cards", **arguments)
