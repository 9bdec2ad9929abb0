"""What a caller without a key may do: one shopper's events and answers, from a listed origin."""

from collections.abc import Mapping
from contextlib import suppress
from ipaddress import IPv6Address, ip_network
from typing import Any, Final

import orjson
from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException
from starlette.types import Scope

from maywant.models.core.limits import MAX_BROWSER_EVENTS
from maywant.models.core.pseudonyms import Pseudonyms
from maywant.models.settings import Settings
from maywant.service.http.rates import RateLimit
from maywant.service.http.tokens import Claim, Tokens

_TOKENS, _EVENTS = "/v1/tokens", "/v1/events"
_ANSWERS: Final = {"/v1/suggestions", "/v1/completions", "/v1/recommendations", "/v1/related"}


def unauthorized(cause: str = "Send the header `Authorization: Bearer KEY`.") -> HTTPException:
    return HTTPException(401, cause, {"WWW-Authenticate": "Bearer"})


class Browsers:
    def __init__(self, settings: Settings, secret: bytes) -> None:
        self._origins = {origin.encode() for origin in settings.allowed_origins}
        self._gives_tokens = settings.anonymous_tokens
        self._tokens, self._pseudonyms = Tokens(secret, settings.token_minutes), Pseudonyms(secret)
        self._by_shopper = RateLimit(settings.browser_rate, "browser_rate")
        self._by_address = RateLimit(settings.new_token_rate, "new_token_rate")

    def admit(self, scope: Scope, headers: Mapping[bytes, bytes], token: bytes) -> None:
        """Sets the scope's `shopper`, but for a newcomer who asks for a token."""
        if not self._origins:
            raise unauthorized()
        claim, path = self._tokens.read(token) if token else None, scope["path"]
        if path == _TOKENS:
            self._check_renewal(claim, is_new=not token)
        elif claim is None or not claim.is_valid:
            raise unauthorized("The token has expired.") if claim else unauthorized()
        elif path not in (*_ANSWERS, _EVENTS):
            raise HTTPException(403, "A token does not open this route.")
        if headers.get(b"origin") not in self._origins:
            raise HTTPException(403, "The request's Origin is not in allowed_origins.")
        if claim:
            scope["shopper"] = claim.user_id
            self._by_shopper.spend(claim.user_id)
        if path == _TOKENS:
            self._by_address.spend(_address(scope))

    def _check_renewal(self, claim: Claim | None, *, is_new: bool) -> None:
        if not self._gives_tokens:
            raise unauthorized("Only a key gets a token, unless anonymous_tokens is true.")
        if not (is_new or (claim and claim.may_be_renewed)):
            raise unauthorized("This token cannot be renewed. Ask for a new one.")

    def confined(self, scope: Scope, body: bytes) -> bytes:
        """The body in the name of the token's shopper. The route checks the rest of it."""
        try:
            given = orjson.loads(body or b"{}")
        except orjson.JSONDecodeError as error:
            raise HTTPException(422, f"the body is not valid JSON: {error.msg}") from None
        if not isinstance(given, dict):
            raise HTTPException(422, "body: it must be an object.")
        if scope["path"] == _TOKENS:
            _refuse(given, "user_id")
        elif scope["path"] == _EVENTS:
            events = given.get("events")
            self._own_events(events if isinstance(events, list) else [], scope["shopper"])
        else:
            _refuse(given, "at")
            self._own(given, scope["shopper"])
            if "anonymous" in QueryParams(scope["query_string"]):
                del given["user_id"]
        try:
            return orjson.dumps(given)
        except orjson.JSONEncodeError:
            raise HTTPException(422, "body: it is nested too deeply.") from None

    def _own_events(self, events: list[Any], shopper: str) -> None:
        if len(events) > MAX_BROWSER_EVENTS:
            raise HTTPException(422, f"events: a browser may send {MAX_BROWSER_EVENTS} at once.")
        for event in (it for it in events if isinstance(it, dict)):
            # Old events would make a new id look like an established shopper.
            _refuse(event, "timestamp")
            self._own(event, shopper)

    def _own(self, fields: dict[str, Any], shopper: str) -> None:
        if (named := fields.get("user_id")) is not None and self._pseudonyms(str(named)) != shopper:
            raise HTTPException(403, "user_id: the token is for another shopper.")
        fields["user_id"] = shopper


def _refuse(fields: dict[str, Any], name: str) -> None:
    if fields.get(name) is not None:
        raise HTTPException(403, f"{name}: only a caller with a key may give it.")


def _address(scope: Scope) -> str:
    """One household has a whole IPv6 network."""
    host = str((scope["client"] or [""])[0])
    with suppress(ValueError):
        address = IPv6Address(host)
        return str(address.ipv4_mapped or ip_network((int(address), 64), strict=False))
    return host
