"""The routes. Each parses, calls and returns."""

from collections.abc import Awaitable, Callable
from functools import partial, wraps
from typing import Annotated

from anyio import CapacityLimiter, to_thread
from fastapi import Depends, Request

from maywant.service.worker.components import Components

_THREADS_A_ROUTE = 8


async def _components(request: Request) -> Components:
    components: Components = request.app.state.components
    return components


Injected = Annotated[Components, Depends(_components)]


def may_wait[**Arguments, Result](
    route: Callable[Arguments, Result],
) -> Callable[Arguments, Awaitable[Result]]:
    """Gives a route that waits for a lock or a write threads of its own, so reads never queue."""
    limiter = CapacityLimiter(_THREADS_A_ROUTE)

    @wraps(route)
    async def apart(*values: Arguments.args, **named: Arguments.kwargs) -> Result:
        return await to_thread.run_sync(partial(route, *values, **named), limiter=limiter)

    return apart
