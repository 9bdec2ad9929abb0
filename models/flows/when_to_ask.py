"""Whether now is a good moment to ask (the QR paper's intention model, section 5)."""

import numpy as np

from maywant.models.context import Context
from maywant.models.core.actions import ITEM_ACTIONS
from maywant.models.core.clock import DAY, MINUTE, VISIT
from maywant.models.retrieval.candidates import Candidates
from maywant.models.signals.shopper import Shopper

_IGNORED_BEFORE_PAUSE = 3
_FIRST_PAUSE, _LONGEST_PAUSE = 10 * MINUTE, 7 * DAY
_WORTH_ASKING = 0.5  # of the shop's usual tap rate


def the_moment() -> Candidates:
    """The one candidate that the network scores."""
    return Candidates(np.zeros(1, np.intp))


def should_show(context: Context, exploring: bool = False) -> bool:
    shopper = context.shopper
    if _is_paused(shopper):
        return False
    if exploring:
        # Otherwise the model would never see the moments that it advises against.
        return True
    if network := context.networks.get("intention"):
        logit = network(context, the_moment())[0]
        return bool(1 / (1 + np.exp(-logit)) >= _WORTH_ASKING * context.tap_rate)
    return is_browsing(shopper)


def is_browsing(shopper: Shopper) -> bool:
    return bool(((shopper.age <= VISIT) & (shopper.action < ITEM_ACTIONS)).any())


def _is_paused(shopper: Shopper) -> bool:
    """Each card ignored after the first few doubles the pause."""
    beyond = len(shopper.ignored_cards) - _IGNORED_BEFORE_PAUSE
    if beyond < 0:
        return False
    pause = min(_FIRST_PAUSE << beyond, _LONGEST_PAUSE)
    return shopper.now - int(shopper.ignored_cards[0]) < pause
