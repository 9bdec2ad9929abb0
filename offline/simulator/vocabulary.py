"""The simulated shop's product types, missions and names, from `shop.toml`."""

import tomllib
from dataclasses import dataclass
from importlib.resources import files
from itertools import product
from typing import Final

import numpy as np

_SHOP: Final = tomllib.loads(
    files("maywant.offline.simulator").joinpath("shop.toml").read_text("utf-8")
)

STYLES: Final = 4  # attributes per type; a shopper prefers the same position in every type
MISSIONS: Final[tuple[tuple[str, ...], ...]] = tuple(map(tuple, _SHOP["missions"]))
HOUSEHOLDS: Final[list[str]] = _SHOP["households"]
MODEL_WORDS: Final[list[str]] = _SHOP["names"]["models"].split()


@dataclass(frozen=True)
class ProductType:
    name: str  # as titles have it
    other_number: str  # the plural of "hat", the singular of "gloves"
    category: str
    price: float
    attributes: list[str]
    variants: list[str]

    @property
    def department(self) -> str:
        return self.category.split(" > ")[0]


def _product_types() -> tuple[ProductType, ...]:
    by_name = {}
    for aisle, types in _SHOP["aisles"].items():
        for name, (other, price, attributes, variants) in types.items():
            by_name[name] = ProductType(
                name=name,
                other_number=other or name,
                category=f"{aisle} > {max(other, name, key=len).title()}",
                price=price,
                attributes=attributes.split(", "),
                variants=_SHOP["variants"].get(variants, []),
            )
    names = dict.fromkeys(name for mission in MISSIONS for name in mission)
    return tuple(by_name[name] for name in names)


# In the order in which missions first need them, so that a prefix serves whole missions.
TYPES: Final = _product_types()


def invented_names(count: int, rng: np.random.Generator) -> list[str]:
    """Pronounceable names, short ones first; distinct up to some 15,000."""
    parts = (_SHOP["names"][part].split() for part in ("starts", "middles", "ends"))
    names = list(dict.fromkeys(map("".join, product(*parts))))
    names = sorted((names[row] for row in rng.permutation(len(names))), key=lambda n: len(n) > 7)
    return [names[row % len(names)] for row in range(count)]
