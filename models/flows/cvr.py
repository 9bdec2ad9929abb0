"""The probability that a shopper's click on an item ends in a purchase."""

from collections.abc import Sequence

from scipy.special import expit

from maywant.models.api.replies import Conversion
from maywant.models.context import Context
from maywant.models.core.arrays import in_order_once
from maywant.models.core.errors import NotTrainedError
from maywant.models.core.keys import keys
from maywant.models.core.tasks import Task
from maywant.models.features.sets import logits
from maywant.models.retrieval.candidates import ItemCandidates


def cvr(context: Context, item_ids: Sequence[str]) -> list[Conversion]:
    if reason := context.lacking.get("cvr"):
        raise NotTrainedError(f"This release cannot score conversion: {reason}")
    if not item_ids:
        return []
    rows = context.catalogue.vocabulary[keys(item_ids)]
    candidates = ItemCandidates(in_order_once(rows), context.artifacts.embeddings)
    places = candidates.rows.searchsorted(rows)

    def probabilities(task: Task) -> list[float]:
        found = expit(logits(task, context, candidates), dtype=float)
        rounded: list[float] = found.round(6)[places].tolist()
        return rounded

    clicks = probabilities("ctr") if "ctr" in context.networks else [None] * len(rows)
    return list(
        map(Conversion, item_ids, probabilities("cvr"), clicks, (rows > 0).tolist(), strict=True)
    )
