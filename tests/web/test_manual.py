"""docs/api.md is complete, and its examples work on the real service."""

import doctest
import json
import re
from pathlib import Path

from maywant.client import Client
from maywant.models.core import limits
from tests import parts

MANUAL = (Path(__file__).parents[2] / "docs" / "api.md").read_text(encoding="utf-8")
EXCHANGES = re.findall(r"^```http\n(\w+) (\S+)\n(.*?)\n(\d{3})\n(.*?)```", MANUAL, re.M | re.S)


def shape(value):
    """Scores and ids differ between trainings; names and types do not."""
    if isinstance(value, dict):
        return {name: shape(part) for name, part in value.items()}
    return [shape(part) for part in value[:1]] if isinstance(value, list) else type(value)


def test_each_request_gets_the_reply_that_is_printed(service):
    assert 0 < len(EXCHANGES) == MANUAL.count("```http")
    for method, path, body, status, printed in EXCHANGES:
        reply = service.admin.request(method, path, content=body)
        assert reply.status_code == int(status), reply.text
        if reply.is_error:
            assert reply.json() == json.loads(printed)
        elif printed:
            assert shape(reply.json()) == shape(json.loads(printed)), path


def test_the_client_example_prints_what_it_says(service):
    names = {"url": service.url, "api_key": parts.API_KEY}
    example = doctest.DocTestParser().get_doctest(MANUAL, names, "api.md", None, 0)
    failed, attempted = doctest.DocTestRunner(verbose=False).run(example)
    assert attempted and not failed


def test_the_table_of_routes_is_the_services(service):
    served = {
        (f"{method.upper()} {path}", "none" if "security" in it else key_for(it["tags"]))
        for path, methods in service.http.get("/openapi.json").json()["paths"].items()
        for method, it in methods.items()
    }
    rows = re.findall(r"^\| `([A-Z]+ /\S+)` \| (\w+) \| `(\w+)` \|", MANUAL, re.M)
    assert {(route, key) for route, key, _ in rows} == served
    assert all(hasattr(Client, method) for *_, method in rows)


def key_for(tags):
    return "admin" if "admin" in tags else "API"


def test_every_field_is_named(service):
    shapes = service.http.get("/openapi.json").json()["components"]["schemas"].values()
    fields = {name for it in shapes for name in it.get("properties", ())}
    assert fields and fields - set(re.findall(r'[`"](\w+)[`"]', MANUAL)) == set()


def test_the_limits_are_the_services():
    table = MANUAL.split("| limit | value |")[1].split("\n\n")[0]
    assert [int(it.replace(",", "")) for it in re.findall(r"\| ([\d,]+) \|", table)] == [
        limits.MAX_HEAD_BYTES,
        limits.MAX_BODY_BYTES,
        limits.MAX_BATCH,
        limits.MAX_K,
        limits.MAX_TOTAL,
        limits.MAX_ATTRIBUTES,
        limits.MAX_MARKUP_LENGTH,
        limits.MAX_ID_LENGTH,
        limits.MAX_QUERY_LENGTH,
        limits.MAX_TEXT_LENGTH,
        limits.MAX_RULES,
        limits.EARLIEST_TIME.year,
        limits.LATEST_TIME.year,
    ]
