"""Fetches what one request's answer rests on: a release, its shopper, and the store's lists."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from maywant.models.api.requests import Question
from maywant.models.context import ServingContext
from maywant.models.controls.identities import NOBODY, Identity
from maywant.models.core import clock
from maywant.models.core.arrays import Array
from maywant.models.core.errors import StoreError
from maywant.models.core.keys import key
from maywant.models.experiments.assignment import arm_of
from maywant.models.signals.activity import NO_ACTIVITY, PACKED, PACKED_HISTORY, joined, unpack
from maywant.models.signals.shopper import Shopper, load_history
from maywant.service.events.batches import Row, is_ahead, packed_history, rows_of
from maywant.service.monitoring import metrics
from maywant.service.worker.components import Components


class RequestContext:
    """It holds one release from start to end, whatever is activated meanwhile."""

    def __init__(self, components: Components, question: Question) -> None:
        self._components, controls = components, components.controls.current()
        self.degraded = False
        self.now = clock.micros(question.at) if question.at else clock.now()
        self.user_id = user_id = components.pseudonyms(question.user_id)  # as it is stored
        is_replayed = question.at is not None
        identity = components.controls.identities.of(key(user_id)) if user_id else NOBODY
        self.experiment = controls.experiment if user_id else None
        self.arm = arm_of(self.experiment, identity.keys[0]) if self.experiment else None
        named = self.arm.release if self.arm else None
        tested = (
            named and named not in components.releases.problems and components.releases.get(named)
        )
        self.served = tested or components.releases.active
        self.release = self.served.release
        stored = self._fetch(identity, with_feed=is_replayed)
        serving = self.served.context(controls, self.now, replaying=is_replayed)
        self.context = serving.with_shopper(self._shopper(serving, identity, stored, question))

    def read_lists(self, nodes: list[int]) -> Sequence[bytes]:
        index = self.release.artifacts.index
        if not self.degraded:
            try:
                return self._components.store.lists(self.release.id, index, nodes)
            except StoreError:
                self._degrade()
        return index.read(nodes)

    def record(self, row: Row) -> None:
        """Store it now or, in a degraded answer, once the store is back."""
        if not self.degraded:
            try:
                self._components.recorder.record([row])
                return
            except StoreError:
                self._degrade()
        self._components.recorder.defer(row)

    def _degrade(self) -> None:
        self.degraded = True
        metrics.DEGRADED.inc()

    def _fetch(self, identity: Identity, *, with_feed: bool) -> Array:
        try:
            stored = b"".join(self._components.store.histories(identity.keys or [0]))
            if with_feed:
                self._components.feed.pull()
        except StoreError:
            stored = b""
            self._degrade()
        return np.frombuffer(stored, PACKED_HISTORY)

    def _shopper(
        self, serving: ServingContext, identity: Identity, stored: Array, question: Question
    ) -> Shopper:
        shoppers, catalogue = serving.artifacts.shoppers, serving.catalogue
        keys, deleted = identity.keys, identity.deleted
        later = [NO_ACTIVITY]
        if len(stored):
            after = max(self.release.manifest.position, deleted.get(keys[0], 0))
            later.append(unpack(stored.compress(stored["position"] > after), catalogue))
        if question.history:
            # With `at`, later events are not early or late: they do not count.
            given = [it for it in question.history if not (question.at and is_ahead(it, self.now))]
            inline = packed_history(rows_of(given, self.now, self._components.pseudonyms))
            later.append(unpack(np.frombuffer(inline, PACKED), catalogue))
        # Of a deleted shopper, a release may only tell what happened afterwards.
        for shopper, time in deleted.items():
            activity = shoppers.activity[shoppers.vocabulary.row(shopper)]
            later.append(activity[activity["time"] > time])
        known = [key for key in keys if key not in deleted]
        found = load_history(
            shoppers, known, self.now, joined(later), exact=question.at is not None
        )
        return replace(found, key=keys[0]) if deleted else found
