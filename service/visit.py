"""Fetches what one request's answer rests on: a release, its shopper, and the store's lists."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from models import clock
from models.activity import NO_ACTIVITY, PACKED, PACKED_HISTORY, joined, unpack
from models.arrays import Array
from models.errors import StoreError
from models.keys import key
from models.requests import Question
from models.shopper import Shopper, recall
from service import metrics
from service.batches import Row, packed_event, rows_of
from service.shop import Shop

_MOST_MERGED = 50  # of an account's other ids, the newest; training joins them all


class Visit:
    """It holds one release from start to end, whatever is activated meanwhile."""

    def __init__(self, shop: Shop, question: Question) -> None:
        self._shop, self._controls = shop, shop.controls.current()
        self.degraded = False
        self.now = clock.micros(question.at) if question.at else clock.now()
        keys = self._controls.keys_of(key(question.user_id)) if question.user_id else []
        self._keys = keys[:1] + keys[1:][-_MOST_MERGED:]

        self.experiment = self._controls.experiment if self._keys else None
        self.arm = self.experiment.arm_of(self._keys[0]) if self.experiment else None
        tested = self.arm and self.arm.release and shop.releases.get(self.arm.release)
        served = self.served = tested or shop.releases.active
        self.release = served.release

        stored = self._fetch(with_feed=question.at is not None)
        self.scene = served.scene(self._controls, self.now, replaying=question.at is not None)
        self.shopper = self._shopper(stored, question)

    def read_lists(self, nodes: list[int]) -> Sequence[bytes]:
        index = self.release.knowledge.tables.index
        if not self.degraded:
            try:
                return self._shop.store.lists(self.release.id, index, nodes)
            except StoreError:
                self._degrade()
        return index.read(nodes)

    def record(self, row: Row) -> None:
        """Store it now or, in a degraded answer, once the store is back."""
        if not self.degraded:
            try:
                self._shop.recorder.record([row])
                return
            except StoreError:
                self._degrade()
        self._shop.recorder.defer(row)

    def _degrade(self) -> None:
        self.degraded = True
        metrics.DEGRADED.inc()

    def _fetch(self, *, with_feed: bool) -> Array:
        try:
            stored = self._shop.store.histories(self._keys or [0])
            if with_feed:
                self._shop.feed.pull()
        except StoreError:
            stored = b""
            self._degrade()
        return np.frombuffer(stored, PACKED_HISTORY)

    def _shopper(self, stored: Array, question: Question) -> Shopper:
        shoppers, products = self.release.knowledge.shoppers, self.scene.catalogue.vocabulary
        deleted = self._controls.deleted
        deleted_at = max((deleted.get(key, 0) for key in self._keys), default=0)
        later = [NO_ACTIVITY]
        if len(stored):
            after = max(self.release.manifest.position, deleted.get(self._keys[0], 0))
            later.append(unpack(stored.compress(stored["position"] > after), products))
        if question.history:
            inline = b"".join(map(packed_event, rows_of(question.history, self.now)))
            later.append(unpack(np.frombuffer(inline, PACKED), products))
        known = self._keys
        if deleted_at:
            # Of a deleted shopper, a release may only tell what happened afterwards.
            known = [key for key in self._keys if key not in deleted]
            for shopper in deleted.keys() & self._keys:
                activity = shoppers.activity[shoppers.vocabulary.row(shopper)]
                later.append(activity[activity["time"] > deleted[shopper]])
        found = recall(shoppers, known, self.now, joined(later), exact=question.at is not None)
        return replace(found, key=self._keys[0]) if deleted_at else found
