"""A Bloom filter over 64-bit keys, as text. About one key in 300 is wrongly said to be in it."""

from base64 import b64decode, b64encode

import numpy as np

from maywant.models.core.arrays import Array
from maywant.models.core.keys import mixed

_BYTES_A_KEY, _PROBES = 2, 4


def filter_of(keys: Array) -> str:
    bits = np.zeros(8 * _BYTES_A_KEY * (len(keys) + 8), bool)
    bits[_places(keys, len(bits))] = True
    return b64encode(np.packbits(bits).tobytes()).decode()


def may_hold_any(text: str, keys: Array) -> bool:
    bits = np.unpackbits(np.frombuffer(b64decode(text), np.uint8))
    return bool(bits[_places(keys, len(bits))].all(1).any())


def _places(keys: Array, size: int) -> Array:
    places: Array = mixed(mixed(keys)[:, None] + np.arange(_PROBES, dtype=np.uint64)) % size
    return places
