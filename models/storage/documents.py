"""Versioned JSON documents."""

from pathlib import Path
from typing import Self

import orjson
from pydantic import BaseModel, ValidationError

from maywant.models.core.errors import HomeError
from maywant.models.storage.files import replacing


def check_format(found: int, known: int, what: object) -> None:
    """Each stored thing has its own version, which grows when its form changes."""
    if found > known:
        raise HomeError(
            f"{what} has format {found}, and this maywant reads up to {known}. Upgrade maywant."
        )


def damage(error: Exception) -> str:
    """What is wrong with a file, without quoting it: it may hold keys."""
    if isinstance(error, ValidationError):
        return "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
    return f"{error} is missing" if isinstance(error, KeyError) else str(error)


class Document(BaseModel):
    format: int = 1

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            data = path.read_bytes()
        except OSError as error:
            raise HomeError(f"{path} is missing or damaged: {error}") from None
        return cls.parse(data, path)

    @classmethod
    def parse(cls, data: bytes, path: object) -> Self:
        try:
            values = orjson.loads(data)
            check_format(values["format"], cls.model_fields["format"].default, path)
            return cls.model_validate(values)
        except (ValueError, KeyError, TypeError) as error:
            raise HomeError(f"{path} is missing or damaged: {damage(error)}") from None

    def write(self, path: Path, mode: int = 0o666) -> None:
        with replacing(path, mode) as draft:
            draft.write_bytes(self.as_bytes())

    def as_bytes(self) -> bytes:
        return self.model_dump_json(indent=1).encode()
