"""A stand-in picture for an item that has none: an emoji or an initial, on a tint."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from zlib import crc32

from maywant.models.api.replies import Item

_TINTS = 8  # as in static/shop.css
_WORDS = tomllib.loads(Path(__file__).with_name("emoji.toml").read_text("utf-8"))
_EMOJI = {word: emoji for emoji, words in _WORDS.items() for word in words.split()}


@dataclass(frozen=True)
class Picture:
    symbol: str
    tint: int


def picture_of(item: Item) -> Picture:
    """The last known word decides: a "camera bag" is a bag."""
    title = item.title or item.item_id
    known = (_EMOJI[word] for word in re.findall(r"\w+", title.lower())[::-1] if word in _EMOJI)
    return Picture(next(known, title[0].upper()), crc32(item.item_id.encode()) % _TINTS)
