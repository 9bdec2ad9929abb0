"""An e-mail address that stands for a shopper is kept only as a keyed hash."""

import hmac
import re
from dataclasses import dataclass, field
from typing import Final

ADDRESS: Final = r"^\s*[^@\s]+@[^@\s]+\.[^@\s]+\s*$"
_ADDRESS = re.compile(ADDRESS)


@dataclass(frozen=True)
class Pseudonyms:
    secret: bytes = field(default=b"", repr=False)

    def __call__[Id: str | None](self, user_id: Id) -> Id | str:
        """Any other id stays as it is."""
        if user_id is None or "@" not in user_id or not _ADDRESS.match(user_id):
            return user_id
        address = user_id.strip().lower().encode()
        return f"email-{hmac.digest(self.secret, b'address:' + address, 'sha256')[:16].hex()}"
