"""Whether now is a good moment to ask (the QR paper's intention model, section 5)."""

import numpy as np

from maywant.models.context import Context
from maywant.models.core.actions import SEARCH
from maywant.models.core.clock import DAY, MINUTE
from maywant.models.retrieval.candidates import Candidates
from maywant.models.signals.shopper import Shopper

_IGNORED_BEFORE_PAUSE = 3
_FIRST_PAUSE, _LONGEST_PAUSE = 10 * MINUTE, 7 * DAY
_WORTH_ASKING = 0.5  # of the shop's usual tap rate


def the_moment() -> Candidates:
    """The one candidate that the network scores."""
    return Candidates(np.zeros(1, np.intp))


def reason_to_wait(context: Context, exploring: bool = False) -> str | None:
    """None if the card should be shown."""
    if _is_paused(context.shopper):
        return "The shopper has ignored their last cards, so cards are paused for a while."
    if exploring:
        # Otherwise the model would never see the moments that it advises against.
        return None
    if network := context.networks.get("intention"):
        chance = 1 / (1 + np.exp(-network(context, the_moment())[0]))
        is_poor = chance < _WORTH_ASKING * context.tap_rate
        return "Shoppers at such a moment seldom tap a card." if is_poor else None
    is_busy = has_just_searched(context.shopper)
    return "The shopper has just searched, and not yet opened a result." if is_busy else None


def has_just_searched(shopper: Shopper) -> bool:
    return bool(len(shopper.age) and shopper.action[0] == SEARCH and shopper.age[0] < MINUTE)


def _is_paused(shopper: Shopper) -> bool:
    """Each card ignored after the first few doubles the pause."""
    beyond = len(shopper.ignored_cards) - _IGNORED_BEFORE_PAUSE
    if beyond < 0:
        return False
    pause = min(_FIRST_PAUSE << beyond, _LONGEST_PAUSE)
    return shopper.now - int(shopper.ignored_cards[0]) < pause
