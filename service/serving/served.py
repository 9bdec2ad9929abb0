"""A release in use: with the catalogue updates, the rules and the trends that came after it."""

import math
from dataclasses import dataclass
from threading import Lock

import orjson

from maywant.models.api.replies import TopicsReply
from maywant.models.api.rules import Rule
from maywant.models.artifacts import Artifacts
from maywant.models.catalogue.rules import Rules
from maywant.models.context import ServingContext
from maywant.models.controls.in_force import InForce
from maywant.models.controls.item_updates import ItemUpdateTable
from maywant.models.core import clock
from maywant.models.flows.topics import topic_tree
from maywant.models.live.overlay import Overlay
from maywant.models.live.trends import Trends
from maywant.models.queries.admission import Applicant, Policy
from maywant.models.releases.release import Release
from maywant.service.events.feed import Feed
from maywant.service.serving.aggregator import CounterAggregator

_TIMES_KEPT = 5  # so that callers who replay different times do not undo each other's work


@dataclass(frozen=True)
class _RulesInForce:
    artifacts: Artifacts
    given: dict[str, Rule]
    start: float  # no rule starts or ends between these times
    end: float
    rules: Rules


class Served:
    def __init__(
        self, release: Release, feed: Feed, updates: ItemUpdateTable, blocked: list[str]
    ) -> None:
        self.release, self._updates, self._blocked = release, updates, blocked
        self._live = CounterAggregator(feed, release.manifest.position)
        self._replayed = CounterAggregator(feed, release.manifest.position, _TIMES_KEPT)
        self._lock = Lock()
        self._overlay = Overlay.of(release.artifacts, release.manifest.catalogue_since)
        self._overlay_revision = 0
        self._rules: _RulesInForce | None = None
        self._trends = Trends.at_release(release.artifacts, release.policy(blocked))
        self._trees: tuple[Rules | None, dict[int, bytes]] = (None, {})

    def refresh(self, controls: InForce) -> None:
        """Bring the live trends up to now. This is done beside requests, never in one."""
        trends = self._live.at(clock.now(), self.artifacts(controls), self._policy(controls))
        trends.prepare()
        self._trends = trends

    def context(self, controls: InForce, now: int, *, replaying: bool) -> ServingContext:
        artifacts, trends = self.artifacts(controls), self._trends
        if replaying:
            trends = self._replayed.at(now, artifacts, self._policy(controls))
        elif not trends.fits(artifacts.catalogue):
            trends = self._trends = self._live.at(now, artifacts, self._policy(controls))
        return self.release.serving(artifacts, trends, self._rules_at(controls, artifacts, now))

    def _policy(self, controls: InForce) -> Policy:
        return self.release.policy(self._blocked, controls.approved)

    def waiting(self, controls: InForce) -> list[Applicant]:
        """The most searched first, without those that a rule blocks."""
        self.refresh(controls)
        context = self.context(controls, clock.now(), replaying=False)
        blocks, waiting = context.rules.blocked_queries.blocks, context.trends.newcomers.waiting
        return sorted(
            (it for it in waiting.values() if not blocks(it.text)),
            key=lambda it: -it.usage.shoppers,
        )

    def topics(self, rules: Rules, depth: int) -> bytes:
        """The tree as JSON. A large shop's has thousands of labels, which only rules change."""
        known, trees = self._trees
        if known is not rules:
            self._trees = (rules, trees := {})
        if depth not in trees:
            tree = topic_tree(self.release.artifacts, rules, depth=depth)
            trees[depth] = orjson.dumps(TopicsReply(self.release.id, tree))
        return trees[depth]

    def artifacts(self, controls: InForce) -> Artifacts:
        if (revision := controls.revisions.item_updates) > self._overlay_revision:
            with self._lock:
                if revision > self._overlay_revision:
                    changes = self._updates.pages(after=self._overlay_revision)
                    self._overlay = self._overlay.with_changes(changes)
                    self._overlay_revision = revision
        return self._overlay.artifacts

    def _rules_at(self, controls: InForce, artifacts: Artifacts, now: int) -> Rules:
        known, given = self._rules, controls.rules
        if not (
            known
            and known.artifacts is artifacts
            and known.given is given
            and known.start <= now < known.end
        ):
            limits = [limit for rule in given.values() for limit in (rule.starts, rule.ends)]
            times = [clock.micros(limit) for limit in limits if limit]
            holding = [rule for rule in given.values() if rule.holds_at(now)]
            known = self._rules = _RulesInForce(
                artifacts,
                given,
                max((time for time in times if time <= now), default=-math.inf),
                min((time for time in times if time > now), default=math.inf),
                Rules.of(holding, artifacts.catalogue),
            )
        return known.rules
