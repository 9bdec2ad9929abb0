"""A release in use: with the catalogue updates, the rules and the trends that came after it."""

import math
from dataclasses import dataclass, replace
from threading import Lock

import orjson

from models import clock
from models.controls import Controls
from models.flows.scene import Scene
from models.flows.topics import topic_tree
from models.knowledge import Knowledge
from models.overlay import Overlay
from models.release import Release
from models.replies import TopicsReply
from models.rules import Rule, Rules
from models.trends import Trends
from service.feed import Feed, Follower, fits


@dataclass(frozen=True)
class _RulesInForce:
    knowledge: Knowledge
    given: dict[str, Rule]
    start: float  # no rule starts or ends between these times
    end: float
    rules: Rules


class Served:
    def __init__(self, release: Release, feed: Feed) -> None:
        self.release = release
        self._live = Follower(feed, release.manifest.position)
        self._replayed = Follower(feed, release.manifest.position)
        self._lock = Lock()
        self._bare = self._overlay = Overlay.of(release.knowledge, release.manifest.catalogue_since)
        self._controls: Controls | None = None
        self._rules: _RulesInForce | None = None
        self._trends = Trends.at_release(release.knowledge)
        self._trees: tuple[Rules | None, dict[int, bytes]] = (None, {})

    def refresh(self, controls: Controls) -> None:
        """Bring the live trends up to now. This is done beside requests, never in one."""
        trends = self._live.at(clock.now(), self.knowledge(controls))
        trends.prepare()
        self._trends = trends

    def scene(self, controls: Controls, now: int, *, replaying: bool) -> Scene:
        knowledge, trends = self.knowledge(controls), self._trends
        if replaying:
            trends = self._replayed.at(now, knowledge)
        elif not fits(trends, knowledge):
            trends = self._trends = self._live.at(now, knowledge)
        elif trends.knowledge is not knowledge:
            trends = self._trends = replace(trends, knowledge=knowledge)
        release, rules = self.release, self._rules_at(controls, knowledge, now)
        return Scene(release.manifest, release.networks, release.calendar, trends, rules)

    def topics(self, rules: Rules, depth: int) -> bytes:
        """The tree as JSON. A large shop's has thousands of labels, which only rules change."""
        known, trees = self._trees
        if known is not rules:
            self._trees = (rules, trees := {})
        if depth not in trees:
            tree = topic_tree(self.release.knowledge, rules, depth=depth)
            trees[depth] = orjson.dumps(TopicsReply(self.release.id, tree))
        return trees[depth]

    def knowledge(self, controls: Controls) -> Knowledge:
        if self._overlay.changes is not controls.items:
            with self._lock:
                # Other controls come from a rewritten file, which may have less than the last.
                overlay = self._overlay if controls is self._controls else self._bare
                if overlay.changes is not (changes := controls.items):
                    self._overlay, self._controls = overlay.up_to(changes), controls
        return self._overlay.knowledge

    def _rules_at(self, controls: Controls, knowledge: Knowledge, now: int) -> Rules:
        known, given = self._rules, controls.rules
        if not (
            known
            and known.knowledge is knowledge
            and known.given is given
            and known.start <= now < known.end
        ):
            limits = [limit for rule in given.values() for limit in (rule.starts, rule.ends)]
            times = [clock.micros(limit) for limit in limits if limit]
            holding = [rule for rule in given.values() if rule.holds_at(now)]
            known = self._rules = _RulesInForce(
                knowledge,
                given,
                max((time for time in times if time <= now), default=-math.inf),
                min((time for time in times if time > now), default=math.inf),
                Rules.of(holding, knowledge.catalogue),
            )
        return known.rules
