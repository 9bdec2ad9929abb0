"""The examples of docs/data.md give the results that it prints."""

import re
import tomllib
from pathlib import Path

import polars as pl
import pytest

from maywant.models.core.errors import DataError

MANUAL = (Path(__file__).parents[3] / "docs" / "data.md").read_text(encoding="utf-8")
EXAMPLES = dict(re.findall(r"^### Example: (.+?)\n(.*?)(?=^#+ |\Z)", MANUAL, re.M | re.S))


def blocks(kind, text):
    return dict(re.findall(rf'^```\w+ {kind}="(.+?)"\n(.*?)^```', text, re.M | re.S))


def as_printed(table):
    if "timestamp" in table:
        table = table.sort("timestamp").with_columns(pl.col("item_ids").list.join("|"))
    else:
        table = table.sort("item_id")
    filled = [column.name for column in table if column.count()]
    return table.select(filled).write_csv(datetime_format="%Y-%m-%d %H:%M:%S")


def test_every_block_belongs_to_an_example():
    used = sum(len(blocks("title", text) | blocks("result", text)) for text in EXAMPLES.values())
    assert used == MANUAL.count("```") / 2 > 0


@pytest.mark.parametrize("name", EXAMPLES)
def test_example(name, read):
    files, results = blocks("title", EXAMPLES[name]), blocks("result", EXAMPLES[name])
    mapping = tomllib.loads(files.pop("maywant.toml", "[data]"))["data"]
    assert results
    if "error" in results:
        with pytest.raises(DataError) as error:
            read(files, **mapping)
        assert str(error.value) == results["error"].strip()
    else:
        data, _ = read(files, **mapping)
        assert {table: as_printed(getattr(data, table)) for table in results} == results
