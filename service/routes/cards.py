"""Serves a card of suggestions, and records it so that the next training can learn from it."""

from maywant.models.api.replies import SuggestionsReply
from maywant.models.api.requests import SuggestionsRequest
from maywant.models.core import clock
from maywant.models.core.keys import key
from maywant.models.flows.suggest import NO_EXPLORATION, Exploration, suggest
from maywant.models.flows.when_to_ask import reason_to_wait
from maywant.models.storage.event_log import CARD
from maywant.service.events.batches import new_request_id
from maywant.service.monitoring import metrics
from maywant.service.routes.request_context import RequestContext
from maywant.service.worker.components import Components

_NO_POOL = "There is no query to offer: the data has no searches, titles, brands or category names."
_NOTHING_LIKELY = "Every query is unlikely, just searched, blocked, or finds nothing in stock."
_NO_CARD_ARM = "The shopper is in an arm of the A/B test that gets no card."


def serve_card(
    components: Components, request: SuggestionsRequest, *, preview: bool = False
) -> SuggestionsReply:
    """A `preview` is for the shop's staff: it never explores, and leaves no trace."""
    asked = RequestContext(components, request)
    context, shopper, arm = asked.context, asked.context.shopper, asked.arm
    is_recorded = request.user_id is not None and not preview
    exploration = NO_EXPLORATION
    if is_recorded:
        seed = key(f"{shopper.key}:{asked.release.id}:{asked.now // clock.MINUTE}")
        exploration = Exploration(components.settings.explore_share, seed)
    card = suggest(
        context,
        asked.read_lists,
        request.k,
        fill=request.fill,
        question=components.settings.question,
        exploration=exploration,
    )
    if arm and not arm.card:
        reason: str | None = _NO_CARD_ARM
    elif not card.suggestions:
        reason = _NOTHING_LIKELY if len(context.pool) > 1 else _NO_POOL
    else:
        reason = reason_to_wait(context, exploration.happens)
    show = reason is None
    request_id = new_request_id(shopper.key)
    if is_recorded:
        metrics.CARDS.labels(show).inc()
        components.recorder.defer(
            {
                "shopper": key(asked.user_id),
                "user_id": asked.user_id,
                "action": CARD,
                "time": min(asked.now, clock.now()),
                "event_id": f"card-{request_id}",
                "request_id": request_id,
                "queries": [suggestion.query for suggestion in card.suggestions],
                "probabilities": card.probabilities,
                "explored": exploration.happens,
                "release": asked.release.id,
                "experiment": asked.experiment.name if asked.experiment else None,
                "arm": arm.name if arm else None,
                "show": show,
            }
        )
    return SuggestionsReply(
        request_id,
        asked.release.id,
        show,
        card.suggestions,
        reason,
        arm.name if arm else None,
        asked.degraded,
    )
