"""Descriptions, attributes and the columns that are left out."""

import json

import pytest

from tests import parts


@pytest.mark.parametrize(
    "files",
    [
        {"items.csv": "item_id,color,size\na,Red|Blue,42"},
        {"items.csv": 'item_id,attributes\na,"color=Red|Blue, size=42"'},
        {"items.jsonl": [{"item_id": "a", "attributes": {"color": ["Red", "Blue"], "size": 42}}]},
    ],
)
def test_attributes_are_read_however_they_are_written(read, files):
    data, _ = read(files)
    assert json.loads(data.items["attributes"][0]) == {
        "color": ["Red", "Blue"],
        "size": ["42"],
    }


def test_a_file_with_only_its_header_adds_no_items(read):
    header = "item_id,color,description,attributes\n"
    data, _ = read({"items-1.csv": header, "items-2.csv": f"{header}a,Red,,"})
    assert data.items["item_id"].to_list() == ["a"]


def test_the_mapping_names_further_attributes(read):
    data, _ = read({"items.csv": "item_id,Wattage\na,60"}, items={"attributes": ["Wattage"]})
    assert json.loads(data.items["attributes"][0]) == {"Wattage": ["60"]}


def test_a_description_is_read_as_text(read):
    html = "<ul><li>Oak &amp; ash</li><li>Oiled</li></ul><style>b{}</style>"
    data, _ = read({"items.jsonl": [{"item_id": "a", "description": html}]})
    assert data.items["description"][0] == "Oak & ash Oiled"


def test_check_names_the_columns_that_it_leaves_out(folder_of):
    folder = folder_of({"items.csv": "item_id,title,Supplier Cost\na,Mug,3"})
    assert "Supplier Cost" in parts.maywant("check", folder).stdout
