"""How good a shop's cards are likely to be without searches, from its files alone."""

import polars as pl

from maywant.offline.phrases import catalogue_queries
from maywant.offline.reading.schema import ShopData

_MOST_PRODUCTS, _MOST_PHRASES = 20_000, 5_000
_GOOD, _FAIR = 0.7, 0.4  # shares of the products that have a phrase
_ENOUGH_SHOPPERS = 200


def outlook(data: ShopData) -> list[tuple[str, str]]:
    """Headings with their findings. It goes by word counts; training also reads for meaning."""
    items = data.items.gather_every(len(data.items) // _MOST_PRODUCTS + 1).with_row_index("item")
    if items.is_empty():
        return []
    best = catalogue_queries(items, _MOST_PHRASES).unique("item", keep="first")
    share, sizes = len(best) / len(items), best["query"].value_counts()
    examples = sizes.sort("count", "query", descending=[True, False])["query"].head(5)
    histories = data.events.group_by("user_id").agg(pl.col("item_id").drop_nulls().n_unique())
    shoppers = len(histories.filter(pl.col("item_id") > 1))
    if share < _FAIR:
        verdict = "poor: give the products categories, or titles that say what each thing is"
    elif shoppers < _ENOUGH_SHOPPERS:
        verdict = "fair: cards will offer things of a like kind, until more shoppers have a history"
    else:
        verdict = "good" if share >= _GOOD else "fair: categories would name more of the products"
    return [
        ("likely to be", verdict),
        ("products with a phrase", f"about {share:.0%}"),
        *[("commonest phrases", ", ".join(examples))] * bool(len(examples)),
        ("shoppers with two products or more", f"{shoppers:,}"),
    ]
