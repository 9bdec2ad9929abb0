"""The simulated catalogue, and the hidden traits of its products."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from maywant.offline.reading.schema import ITEMS
from maywant.offline.simulator.vocabulary import (
    MISSIONS,
    MODEL_WORDS,
    STYLES,
    TYPES,
    ProductType,
    invented_names,
)

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]

_ITEMS_PER_TYPE = 9


@dataclass(frozen=True)
class Catalogue:
    """Each array has one entry per product; a product's variants are neighbouring `items` rows."""

    items: pl.DataFrame
    names: pl.DataFrame  # per product, in lower case: type, other_number, attribute, brand, model
    missions: list[list[int]]  # the types of each mission that the shop can serve
    type: Ints
    style: Ints  # which of its type's attributes
    brand: Ints  # the rank of its brand in its department
    premium: Floats  # how dear it is for its type, as a z-score
    popularity: Floats
    appeal: Floats  # added to the log-odds of a purchase
    first_item: Ints
    variants: Ints


def make_catalogue(items: int, rng: np.random.Generator) -> Catalogue:
    missions = _missions(items)
    types = TYPES[: max(map(max, missions)) + 1]
    kind, variants = _fill(items, types, rng)
    count = len(kind)
    department = np.unique([t.department for t in types], return_inverse=True)[1]
    departments = int(department.max()) + 1
    brands = max(3, round((count / departments) ** 0.7 / 3))
    models = max(len(MODEL_WORDS), count // 20)
    invented = invented_names(brands * departments + models, rng)
    brand, style = skewed(brands, count, rng), rng.integers(STYLES, size=count)
    maker = brand * departments + department[kind]
    premium = 0.8 * rng.normal(size=brands * departments)[maker] + 0.6 * rng.normal(size=count)
    usual_price = np.array([t.price for t in types])[kind]
    products = pl.DataFrame(
        {
            "type": pl.Series([t.name for t in types]).gather(kind),
            "other_number": pl.Series([t.other_number for t in types]).gather(kind),
            "attribute": pl.Series([a for t in types for a in t.attributes]).gather(
                kind * STYLES + style
            ),
            "brand": pl.Series(invented).gather(maker),
            "model": pl.Series(MODEL_WORDS + invented[brands * departments :]).gather(
                rng.integers(models, size=count)
            ),
            "category": pl.Series([t.category for t in types]).gather(kind),
            "price": (np.ceil(usual_price * np.exp(0.35 * premium)) - 0.01).round(2),
            "options": pl.Series([t.variants for t in types], dtype=pl.List(pl.String)).gather(
                kind
            ),
            "variants": variants,
        }
    )
    return Catalogue(
        items=_items(products, rng),
        names=products.select(pl.exclude("category", "price", "options", "variants")).select(
            pl.all().str.to_lowercase()
        ),
        missions=missions,
        type=kind,
        style=style,
        brand=brand,
        premium=premium,
        popularity=rng.lognormal(sigma=1.0, size=count),
        appeal=rng.normal(scale=0.7, size=count) - 0.35 * np.log(usual_price / 35),
        first_item=variants.cumsum() - variants,
        variants=variants,
    )


def skewed(choices: int, count: int, rng: np.random.Generator) -> Ints:
    """`count` draws from `range(choices)` by Zipf's law, with a flattened head."""
    weights = 1 / (np.arange(choices) + 3)
    return rng.choice(choices, size=count, p=weights / weights.sum())


def _missions(items: int) -> list[list[int]]:
    row = {t.name: row for row, t in enumerate(TYPES)}
    missions = [[row[name] for name in mission] for mission in MISSIONS]
    stocked = [m for m in missions if (max(m) + 1) * _ITEMS_PER_TYPE <= items]
    return stocked or [missions[0][:items]]


def _fill(
    items: int, types: tuple[ProductType, ...], rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """Each product's type and number of variants, for exactly `items` rows and no empty type."""
    kind = np.arange(items) % len(types)
    options = np.array([max(1, len(t.variants)) for t in types])[kind]
    variants = np.where(rng.random(items) < 0.6, rng.integers(1, options + 1), 1)
    variants[: len(types)] = 1
    variants = np.minimum(variants, items - (variants.cumsum() - variants))
    return kind[variants > 0], variants[variants > 0]


def _items(products: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    description = pl.concat_str("attribute", "type", separator=" ").str.to_titlecase()
    for short in ("SD", "microSD", "LED", "USB", "GPS", "SIM"):
        description = description.str.replace(rf"\b{short.title()}\b", short)
    grouped = pl.col("variants") > 1
    option = pl.when(grouped).then(pl.col("options").list.get("variant", null_on_oob=True))
    name = pl.concat_str("brand", "model", description, separator=" ")
    rows = (
        products.with_row_index("product", offset=10_001)
        .with_columns(name=name, variant=pl.int_ranges("variants"))
        .explode("variant")
    )
    return rows.select(
        item_id=pl.format("sku-{}-{}", "product", pl.col("variant") + 1),
        group_id=pl.when(grouped).then(pl.format("sku-{}", "product")),
        title=pl.concat_str("name", option, separator=", ", ignore_nulls=True),
        category="category",
        brand="brand",
        price="price",
        in_stock=pl.Series(rng.random(len(rows)) > 0.06),
        **dict.fromkeys(("image_url", "url", "barcode", "description", "attributes")),
    ).cast(ITEMS)
