"""Does what the demo's closing message invites a newcomer to do."""

import json
import re
import subprocess

import httpx


def value(message, label):
    return re.search(rf"^  {label} +(\S+)$", message, re.MULTILINE)[1]


def get(url, key=None):
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    return httpx.get(url, headers=headers, trust_env=False, timeout=30)


def check_all_works(message):
    suggested, recommended, scored = (
        json.loads(subprocess.check_output(f"{line} --silent --fail --noproxy '*'", shell=True))
        for line in re.findall(r"^curl .*", message, re.MULTILINE)
    )
    assert suggested["show"] and 2 <= len(suggested["suggestions"]) <= 4
    assert len(recommended["items"]) == 3
    [score] = scored["scores"]
    assert score["known"] and 0 < score["cvr"] < 1

    console = value(message, "Console")
    for page in (value(message, "Storefront"), console):
        _check_page(page)
    assert get(console.replace("/console", "/v1/releases"), value(message, "Admin key")).is_success


def _check_page(url):
    page = get(url).raise_for_status().text
    assets = re.findall(r'(?:src|href)="([^"]+\.(?:js|css))"', page)
    assert assets, page
    for asset in assets:
        get(httpx.URL(url).join(asset)).raise_for_status()
