"""Which phrases name so much of a catalogue that they narrow nothing down."""

from dataclasses import dataclass
from typing import Self

import polars as pl

from maywant.models.core.limits import widest_query
from maywant.models.text.normalization import phrase_key


@dataclass(frozen=True)
class Holders:
    """The words of each item's title, category and brand, as `item` and `word`."""

    words: pl.DataFrame
    most: float  # items that a phrase may name

    @classmethod
    def of(cls, products: pl.DataFrame) -> Self:
        text = pl.concat_str("title", "category", "brand", separator=" ", ignore_nulls=True)
        found = products.select("item", text=text.str.extract_all(r"[\p{L}\p{M}'’]+"))
        found = found.explode("text").drop_nulls()
        texts = found["text"].unique()
        keys = texts.to_frame().with_columns(
            word=pl.Series(map(phrase_key, texts), dtype=pl.String)
        )
        words = found.join(keys, on="text").select("item", "word").unique()
        return cls(words, widest_query(len(products)))

    def holding(self, pairs: pl.DataFrame) -> pl.DataFrame:
        """Those pairs of `item` and `key` where the item has all of the key's words."""
        split = pairs.select("item", "key", word=pl.col("key").str.split(" ")).explode("word")
        return pairs.join(
            split.join(self.words, on=["item", "word"], how="anti"), on=["item", "key"], how="anti"
        )

    def too_broad(self, keys: pl.Series) -> pl.Series:
        uses = self.words.group_by("word").len()
        split = keys.unique().to_frame("key").with_columns(word=pl.col("key").str.split(" "))
        split = split.explode("word").join(uses, on="word", how="left").fill_null(0)
        rarest = split.sort("len").unique("key", keep="first").filter(pl.col("len") > self.most)
        named = self.holding(rarest.join(self.words, on="word").select("item", "key"))
        return named.group_by("key").len().filter(pl.col("len") > self.most)["key"]
