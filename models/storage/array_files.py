"""Dataclasses of arrays as folders of .npy files: no pickle, and shared between workers."""

from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, get_type_hints

import numpy as np

from maywant.models.core.arrays import NOT_STORED, Matrix

_SCALARS = (int, bool, str)


def save(table: Any, path: Path) -> None:
    """A dataclass becomes the folder `path`, and anything else the file `path`.npy."""
    if is_dataclass(table) and not isinstance(table, Matrix):
        for name in _stored_fields(table):
            save(getattr(table, name), path / name)
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, table.whole() if isinstance(table, Matrix) else table, allow_pickle=False)


def load[Table](kind: type[Table], path: Path) -> Table:
    found: Any
    if is_dataclass(kind) and kind is not Matrix:
        hints = get_type_hints(kind)
        found = kind(**{name: load(hints[name], path / name) for name in _stored_fields(kind)})
    else:
        # A plain view: the memmap subclass costs microseconds on every operation.
        array = np.asarray(np.load(f"{path}.npy", mmap_mode="r"))
        found = Matrix(array) if kind is Matrix else array.item() if kind in _SCALARS else array
    table: Table = found
    return table


def _stored_fields(table: Any) -> list[str]:
    return [field.name for field in fields(table) if field.metadata != NOT_STORED]
