"""Turns planned steps into searches, clicks, favourites, carts and purchases."""

from datetime import datetime

import numpy as np
import polars as pl
from scipy.special import expit

from maywant.offline.reading.schema import EVENTS
from maywant.offline.simulator.catalogue import Catalogue, Floats, Ints
from maywant.offline.simulator.searches import FORM_SHARES, Form, Shelves, typed_queries
from maywant.offline.simulator.shoppers import Shoppers
from maywant.offline.simulator.visits import HOUR

_RESULTS = 8
_POSITION_BIAS = 0.1 - 0.35 * np.arange(_RESULTS)  # log-odds of a click


def act_out(
    steps: pl.DataFrame,
    shoppers: Shoppers,
    catalogue: Catalogue,
    end: datetime,
    rng: np.random.Generator,
) -> pl.DataFrame:
    """The EVENTS of some whole visits. The last few may run past `end`."""
    shopper = steps["shopper"].to_numpy()[:, None]
    wanted, form, shown = _look(steps, shoppers, catalogue, rng)
    listed = ~np.tril(shown[:, :, None] == shown[:, None, :], -1).any(axis=2)  # not a repeat
    item = catalogue.first_item[shown] + shopper % catalogue.variants[shown]
    taste = shoppers.taste(shopper, catalogue, shown)
    clicked = listed & (rng.random(shown.shape) < expit(taste + _POSITION_BIAS))
    clicked[form == Form.BROWSING, 0] = True
    query = typed_queries(catalogue, wanted, form, rng)

    step, rank = clicked.nonzero()
    interest = (
        0.8 * taste[clicked]
        + shoppers.eagerness[shopper[step, 0]]
        + catalogue.appeal[shown[clicked]]
        + 0.4 * (form[step] > Form.TYPE)
    )
    clicks = pl.DataFrame(
        {
            "step": step,
            "rank": rank,
            "item_id": catalogue.items["item_id"].gather(item[clicked]),
            "price": catalogue.items["price"].gather(item[clicked]),
            "query": query.gather(step),
        }
    )
    searches = (
        pl.DataFrame(
            {
                "step": listed.nonzero()[0],
                "item_ids": catalogue.items["item_id"].gather(item[listed]),
            }
        )
        .group_by("step", maintain_order=True)
        .agg("item_ids")
        .with_columns(query=query, action=pl.lit("search"), rank=pl.lit(-1, pl.Int64))
        .drop_nulls("query")
    )
    actions = pl.concat([searches, *_follow_up(clicks, interest, rng)], how="diagonal")
    return _timed(actions, steps, shoppers, end, rng)


def _look(
    steps: pl.DataFrame, shoppers: Shoppers, catalogue: Catalogue, rng: np.random.Generator
) -> tuple[Ints, Ints, Ints]:
    """For each step: the product in the shopper's mind, the Form of the query, and the results."""
    shelves = Shelves(catalogue)
    options = shelves.of_type(steps["type"].to_numpy(), 5, rng)
    taste = shoppers.taste(steps["shopper"].to_numpy()[:, None], catalogue, options)
    best = (2 * taste + rng.gumbel(size=taste.shape)).argmax(axis=1)
    trend = steps["trend"].to_numpy()
    wanted = np.where(trend < 0, options[np.arange(len(steps)), best], trend)
    form = np.where(trend < 0, rng.choice(len(Form), len(steps), p=FORM_SHARES), Form.ATTRIBUTE)
    shown = shelves.like(wanted, form, _RESULTS, rng)
    found = (form == Form.MODEL) | (form == Form.BROWSING)
    shown[found, 0] = wanted[found]
    return wanted, form, shown


def _follow_up(
    clicks: pl.DataFrame, interest: Floats, rng: np.random.Generator
) -> list[pl.DataFrame]:
    """The clicks, and what comes of them."""
    favorite = rng.random(len(clicks)) < expit(0.6 * interest - 2.9)
    cart = rng.random(len(clicks)) < expit(interest - 2.2 + favorite)
    purchase = cart & (rng.random(len(clicks)) < expit(0.5 * interest - 0.3))
    quantity = 1 + (rng.random(len(clicks)) < 4 / (clicks["price"].to_numpy() + 10))
    later = clicks.drop("query")
    return [
        clicks.with_columns(action=pl.lit("click")),
        later.filter(favorite).with_columns(action=pl.lit("favorite")),
        later.filter(cart).with_columns(action=pl.lit("cart")),
        later.with_columns(action=pl.lit("purchase"), value=pl.col("price") * quantity).filter(
            purchase
        ),
    ]


def _timed(
    actions: pl.DataFrame,
    steps: pl.DataFrame,
    shoppers: Shoppers,
    end: datetime,
    rng: np.random.Generator,
) -> pl.DataFrame:
    """Spaces each visit's actions out in time, with its purchases together at the checkout."""
    buying = pl.col("action") == "purchase"
    rows = actions.hstack(steps.select("visit", "shopper", "start")[actions["step"]]).sort(
        "visit", buying, "step", "rank", maintain_order=True
    )
    count = len(rows)
    rows = rows.with_columns(
        gap=2 + rng.lognormal(3.1, 0.8, count),
        # Some shoppers think it over for hours before they pay.
        hesitation=(rng.random(count) < 0.25) * rng.exponential(5 * HOUR, count),
    )
    browsing = pl.when(buying).then(0.0).otherwise("gap").cum_sum().over("visit")
    checkout = pl.when(buying).then(60 + pl.col("hesitation").first().over("visit")).otherwise(0.0)
    seconds = browsing + checkout - pl.col("start")
    return (
        rows.with_columns(
            user_id=shoppers.users["user_id"].gather(rows["shopper"]),
            timestamp=pl.lit(end) + pl.duration(milliseconds=(seconds * 1e3).cast(pl.Int64)),
            event_id=None,
            request_id=None,
        )
        .select(EVENTS.names())
        .cast(EVENTS)
    )
