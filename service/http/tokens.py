"""Signed tokens, each for one shopper's browser. Nothing about them is stored."""

import hashlib
import secrets
from typing import NamedTuple

from itsdangerous import BadData, URLSafeSerializer

from maywant.models.api.replies import TokenReply
from maywant.models.core import clock

_RENEWABLE_FOR = 365 * clock.DAY  # after it has expired


class Claim(NamedTuple):
    user_id: str
    expires: int
    is_renewable: bool  # by the browser; a backend's token is renewed by the backend

    @property
    def is_valid(self) -> bool:
        return clock.now() < self.expires

    @property
    def may_be_renewed(self) -> bool:
        return self.is_renewable and clock.now() < self.expires + _RENEWABLE_FOR


def new_anonymous_id() -> str:
    return f"anon-{secrets.token_hex(16)}"


class Tokens:
    def __init__(self, secret: bytes, minutes: float) -> None:
        signing = {"digest_method": hashlib.sha256, "key_derivation": "hmac"}
        self._serializer = URLSafeSerializer(secret, "browser token", signer_kwargs=signing)
        self._life = round(minutes * clock.MINUTE)

    def issue(self, user_id: str, *, is_renewable: bool) -> TokenReply:
        claim = Claim(user_id, clock.now() + self._life, is_renewable)
        return TokenReply(self._serializer.dumps(claim), user_id, clock.moment(claim.expires))

    def read(self, token: bytes) -> Claim | None:
        try:
            return Claim(*self._serializer.loads(token))
        except BadData:
            return None
