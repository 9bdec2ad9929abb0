"""One call as a value, which a sync or an async client can make, and make again."""

import random
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import httpx
import orjson
from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from maywant.models.core.errors import MaywantError

Outcome = httpx.Response | httpx.RequestError

_FIRST_PAUSE, _LONGEST_PAUSE = 0.2, 5.0
_adapter = cache(TypeAdapter)


class ApiError(MaywantError):
    """A call failed. `status` is None if no answer came."""

    def __init__(self, status: int | None, detail: str) -> None:
        super().__init__(status, detail)
        self.status, self.detail = status, detail

    def __str__(self) -> str:
        return f"{self.status}: {self.detail}" if self.status else self.detail


@dataclass(frozen=True)
class Call[Reply]:
    method: str
    path: str
    reply: Any = None  # the type to read the answer as
    body: object = None
    params: Mapping[str, Any] = field(default_factory=dict)

    def request(self, http: httpx.Client | httpx.AsyncClient) -> httpx.Request:
        content = None if self.body is None else orjson.dumps(self.body, _plain)
        return http.build_request(self.method, self.path, content=content, params=self.params)

    def result(self, outcome: Outcome) -> Reply:
        if isinstance(outcome, httpx.RequestError):
            raise ApiError(None, f"The service did not answer: {outcome!r}") from outcome
        if not outcome.is_success:
            raise ApiError(outcome.status_code, _detail(outcome))
        body = orjson.dumps(outcome.text) if self.reply is str else outcome.content or b"null"
        try:
            found: Reply = _adapter(self.reply).validate_json(body)
        except ValidationError as error:
            raise ApiError(outcome.status_code, "The answer is not one of maywant's.") from error
        return found


class Tries:
    """When to send a call's request, and send it again."""

    outcome: Outcome

    def __init__(
        self, call: Call[Any], http: httpx.Client | httpx.AsyncClient, retries: int
    ) -> None:
        self.request, self._retries = call.request(http), retries

    def __iter__(self) -> Iterator[float]:
        """The pause before each try. Jitter keeps callers who failed together apart."""
        yield 0
        for retry in range(self._retries):
            if not _is_worth_retrying(self.outcome):
                return
            yield min(_FIRST_PAUSE * 2 ** min(retry, 10), _LONGEST_PAUSE) * random.uniform(0.5, 1)

    @contextmanager
    def noting_failure(self) -> Iterator[None]:
        try:
            yield
        except httpx.RequestError as error:
            self.outcome = error


def _is_worth_retrying(outcome: Outcome) -> bool:
    if isinstance(outcome, httpx.Response):
        return outcome.status_code == 503
    return isinstance(outcome, httpx.TransportError)


def _plain(value: object) -> object:
    # Defaults are left out: an item update changes only the fields that were given.
    if isinstance(value, BaseModel):
        return value.model_dump(exclude_unset=True)
    return to_jsonable_python(value)


def _detail(response: httpx.Response) -> str:
    try:
        return str(response.json()["detail"])
    except ValueError, KeyError, TypeError:  # a proxy's own error page
        return response.reason_phrase
