"""Who a shopper is: a token for their browser, and their log-in."""

from fastapi import APIRouter, HTTPException, Request, Response

from maywant.models.api.replies import TokenReply
from maywant.models.api.requests import MergeRequest, TokenRequest
from maywant.models.controls.identities import MergeConflictError
from maywant.models.core.keys import key
from maywant.service.http.replies import JsonRoute, Problem, reply
from maywant.service.http.tokens import Tokens, new_anonymous_id
from maywant.service.routes import Injected, may_wait

router = APIRouter(prefix="/v1", route_class=JsonRoute, tags=["shop"])


@router.post(
    "/tokens",
    response_model=TokenReply,
    responses={code: {"model": Problem} for code in (403, 409)},
)
def token(components: Injected, caller: Request, request: TokenRequest | None = None) -> Response:
    """A short-lived token, with which one shopper's browser can call the service itself."""
    settings, has_key = components.settings, caller.scope["has_key"]
    if not settings.allowed_origins:
        raise HTTPException(409, "Tokens are off until allowed_origins is set.")
    user_id = components.pseudonyms(request.user_id if request else None)
    if earlier := caller.scope.get("shopper"):
        # After a log-in the id opens the account's history, which the next person must not see.
        is_still_anonymous = components.controls.identities.of(key(earlier)).keys == [key(earlier)]
        user_id = earlier if is_still_anonymous else None
    tokens = Tokens(components.home.secret, settings.token_minutes)
    issued = tokens.issue(user_id or new_anonymous_id(), is_renewable=not has_key)
    return reply(issued, headers={"Cache-Control": "no-store"})


@router.post("/merges", status_code=204, responses={409: {"model": Problem}})
@may_wait
def merge(request: MergeRequest, components: Injected) -> None:
    """At log-in: from now on both ids mean one shopper, with both histories."""
    shopper, into = (key(components.pseudonyms(it)) for it in (request.user_id, request.into))
    try:
        components.controls.identities.merge(shopper, into)
    except MergeConflictError as error:
        raise HTTPException(409, f"user_id: {error}") from None
