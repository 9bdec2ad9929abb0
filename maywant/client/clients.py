"""Makes the calls of `Routes`, with retries."""

import asyncio
import time
from typing import Any, Self

import httpx

from maywant.client.calls import Call, Tries
from maywant.client.routes import Routes


def _options(url: str, key: str, timeout: float) -> dict[str, Any]:
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    # With trust_env, HTTP_PROXY would receive even loopback calls, and the key with them.
    return {"base_url": url, "headers": headers, "timeout": timeout, "trust_env": False}


class Client(Routes):
    """Threads may share one. Further `options`, such as `verify`, go to httpx."""

    def __init__(
        self, url: str, key: str, *, timeout: float = 10, retries: int = 3, **options: Any
    ) -> None:
        self._http, self._retries = httpx.Client(**_options(url, key, timeout) | options), retries

    def make[Reply](self, call: Call[Reply]) -> Reply:
        tries = Tries(call, self._http, self._retries)
        for pause in tries:
            time.sleep(pause)
            with tries.noting_failure():
                tries.outcome = self._http.send(tries.request)
        return call.result(tries.outcome)

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(Routes):
    """Like `Client`, with calls to await."""

    def __init__(
        self, url: str, key: str, *, timeout: float = 10, retries: int = 3, **options: Any
    ) -> None:
        self._http = httpx.AsyncClient(**_options(url, key, timeout) | options)
        self._retries = retries

    async def make[Reply](self, call: Call[Reply]) -> Reply:
        tries = Tries(call, self._http, self._retries)
        for pause in tries:
            await asyncio.sleep(pause)
            with tries.noting_failure():
                tries.outcome = await self._http.send(tries.request)
        return call.result(tries.outcome)

    async def aclose(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
