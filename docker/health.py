"""The health check: fails unless this container's server answers the given path."""

import sys

import httpx

from maywant.models.settings import load_settings

url = f"http://127.0.0.1:{load_settings().port}{sys.argv[1]}"
httpx.get(url, trust_env=False).raise_for_status()
