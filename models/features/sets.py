"""What each network reads when it is trained afresh. A new feature is one line here."""

from typing import Any, Final

from maywant.models.context import Context
from maywant.models.core.arrays import Array
from maywant.models.core.tasks import Task
from maywant.models.features import history, items, queries, related, search, shopper
from maywant.models.features.contract import Feature, FeatureSet
from maywant.models.retrieval.candidates import Candidates

_CALENDAR = Feature(shopper.calendar)
_PROFILE = Feature(shopper.profile, "shoppers")

SUGGEST: Final = FeatureSet(
    prior=Feature(queries.path_prior, "index", "counts"),
    wide=[
        Feature(queries.meta_paths, "index"),
        Feature(queries.own_queries, "pool"),
        Feature(queries.search_shares, "counts"),
        Feature(queries.focus, "pool"),
        Feature(queries.query_affinity, "pool", "embeddings"),
        Feature(queries.shared_words, "pool", "catalogue"),
        Feature(queries.history_size, "pool"),
        Feature(queries.likely_items, "query_links", "next_items", "item_links"),
        Feature(queries.own_items, "query_links"),
        Feature(queries.named_products, "query_links", "counts"),
    ],
    context=[_PROFILE, _CALENDAR],
    tensors=[
        Feature(queries.sequence, "pool", "catalogue", "embeddings"),
        Feature(queries.encoded_history, "next_items"),
    ],
)

RATE: Final = FeatureSet(
    prior=Feature(items.purchase_logit, "counts"),
    wide=[
        Feature(items.item_popularity, "counts"),
        Feature(items.price, "catalogue"),
        Feature(items.impressions, "impressions"),
        Feature(items.own_actions),
        Feature(items.same_category, "catalogue"),
        Feature(items.same_brand, "catalogue"),
        Feature(items.topic_affinity, "embeddings"),
        Feature(items.similar_own_items, "embeddings"),
        Feature(items.collaborative_affinity, "embeddings"),
        Feature(items.level_affinity, "embeddings"),
        Feature(history.next_item, "next_items"),
    ],
    context=[Feature(shopper.eagerness, "counts"), Feature(shopper.habits), _PROFILE, _CALENDAR],
    tensors=[Feature(items.shopper_levels, "embeddings"), Feature(items.item_levels, "embeddings")],
)

CONVERSION: Final = Feature(items.conversion)
_DUE_AGAIN = Feature(history.due_again, "item_links", "repurchase")
_AS_AN_ITEM = [CONVERSION, RATE.prior, *RATE.wide]

FOR_YOU: Final = FeatureSet(
    prior=Feature(items.affinity_and_popularity, "embeddings", "counts"),
    wide=[
        *_AS_AN_ITEM,
        Feature(items.repurchase, "repurchase"),
        Feature(history.linked_items, "item_links"),
        Feature(history.like_the_newest, "catalogue", "text_vectors"),
        _DUE_AGAIN,
    ],
    context=RATE.context,
)

TOGETHER: Final = FeatureSet(
    prior=Feature(related.ordered_together, "item_links", "next_items", "counts"),
    wide=[
        Feature(related.next_line, "next_items"),
        Feature(related.basket_links, "item_links"),
        Feature(related.likeness, "catalogue", "text_vectors", "embeddings"),
        Feature(items.item_popularity, "counts"),
        Feature(items.price, "catalogue"),
        Feature(history.next_item, "next_items"),
        _DUE_AGAIN,
    ],
    context=[Feature(shopper.habits)],
)

RECOMMEND: Final = FeatureSet(
    prior=Feature(search.relevance, "catalogue", "clicks", "counts", "embeddings", version=2),
    wide=[
        Feature(search.text_match, "catalogue", version=2),
        Feature(search.head_noun, "catalogue", "head_nouns"),
        Feature(search.text_similarity, "text_vectors"),
        Feature(search.text_neighbours, "text_vectors", "clicks"),
        Feature(search.click_shares, "clicks"),
        Feature(search.similar_query_clicks, "clicks", "past_queries"),
        Feature(search.query_similarity, "pool", "embeddings"),
        Feature(search.own_choices),
        *_AS_AN_ITEM,
    ],
    context=RATE.context,
)

INTENTION: Final = FeatureSet(
    prior=Feature(shopper.even_odds), wide=[Feature(shopper.visit)], context=[_CALENDAR]
)

FEATURES: Final[dict[Task, FeatureSet[Any]]] = {
    "suggest": SUGGEST,
    "recommend": RECOMMEND,
    "for_you": FOR_YOU,
    "together": TOGETHER,
    "cvr": RATE,
    "ctr": RATE,
    "intention": INTENTION,
}

# Features that a released version had. A network that reads one waits for the next training.
RETIRED: Final[frozenset[str]] = frozenset()


def logits(task: Task, context: Context, candidates: Candidates) -> Array:
    """By the task's network or, without one, by its simple score."""
    score = context.networks.get(task, FEATURES[task].simple_score)
    return score(context, candidates)
