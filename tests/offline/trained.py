"""A home's active release, asked through the flows."""

import numpy as np

from maywant.models.core import clock
from maywant.models.core.actions import CLICK
from maywant.models.core.keys import key
from maywant.models.flows.recommend import recommend
from maywant.models.flows.suggest import suggest
from maywant.models.releases.release import Release
from maywant.models.signals.activity import ACTIVITY
from maywant.models.signals.shopper import load_history
from maywant.models.storage.home import Home


class Trained:
    def __init__(self, path):
        self.folder = Home(path).release_folder(Home(path).registry().active)
        self.release = release = Release.load(self.folder)
        self.artifacts, self.serving = release.artifacts, release.serving()

    def context(self, *clicked):
        now, rows = self.release.manifest.end + clock.HOUR, self.artifacts.catalogue.vocabulary
        clicks = [(now - clock.MINUTE, 0, 0, rows.row(key(it)), 0, CLICK, False) for it in clicked]
        shopper = load_history(self.artifacts.shoppers, [], now, np.array(clicks, ACTIVITY))
        return self.serving.with_shopper(shopper)

    def card(self, *clicked, fill=False):
        card = suggest(self.context(*clicked), self.artifacts.index.read, 4, fill=fill)
        return [suggestion.query for suggestion in card.suggestions]

    def items(self, query, *clicked, k=10):
        return recommend(self.context(*clicked), query, k).items
