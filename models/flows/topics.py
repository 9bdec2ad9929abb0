"""The topic tree as a shop sees it, without blocked queries or items that are not on sale."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from maywant.models.api.replies import Topic, TopicDetail
from maywant.models.artifacts import Artifacts
from maywant.models.catalogue.rules import Rules
from maywant.models.embeddings.topics import Topics
from maywant.models.flows.recommend import item_reply

_NAMES_JOINED = 3


def topic_tree(artifacts: Artifacts, rules: Rules, root: int = 0, depth: int = 99) -> list[Topic]:
    """The topics under `root`, largest first, `depth` levels down."""
    topics = artifacts.topics
    return [
        Topic(
            id=topic,
            label=_label(artifacts, rules, topic),
            size=int(topics.size[topic]),
            children=topic_tree(artifacts, rules, topic, depth - 1) if depth > 1 else [],
        )
        for topic in topics.children[root].tolist()
    ]


def topic_detail(artifacts: Artifacts, rules: Rules, topic: int) -> TopicDetail | None:
    topics, vectors = artifacts.topics, artifacts.embeddings.topic_vectors
    if not 0 < topic < len(topics.parent):
        return None
    products = [product for product in topics.items[topic].tolist() if rules.allowed[product]]
    typicality = (vectors[np.array(products, int)] @ topics.vectors[topic]).tolist()
    return TopicDetail(
        id=topic,
        label=_label(artifacts, rules, topic),
        size=int(topics.size[topic]),
        children=topic_tree(artifacts, rules, topic, depth=1),
        parent=int(topics.parent[topic]) or None,
        queries=list(_queries(topics, rules, topic)),
        items=[
            item_reply(artifacts.catalogue, artifacts.catalogue.offers.variant.item(product), score)
            for product, score in zip(products, typicality, strict=True)
        ],
    )


def _queries(topics: Topics, rules: Rules, topic: int) -> Iterator[str]:
    found = (topics.labels[row] for row in topics.described_by[topic].tolist())
    return (query for query in found if not rules.blocked_queries.blocks(query))


def _names(topics: Topics, rules: Rules, topic: int) -> Iterator[str]:
    """A topic that no one query covers goes by the names of its largest parts."""
    children = topics.children[topic].tolist()
    if topics.is_named[topic]:
        return islice(_queries(topics, rules, topic), 1)
    if not children:
        return islice(_queries(topics, rules, topic), 2)
    return (name for child in children for name in islice(_names(topics, rules, child), 1))


def _label(artifacts: Artifacts, rules: Rules, topic: int) -> str:
    """Its own name or, if a rule blocks that, its best queries."""
    topics, own = artifacts.topics, artifacts.topic_names
    if own and not rules.blocked_queries.blocks(own[topic]):
        return own[topic]
    names = dict.fromkeys(islice(_names(topics, rules, topic), 2 * _NAMES_JOINED))
    return ", ".join(list(names)[:_NAMES_JOINED]) or f"topic {topic}"
