"""A home's active release, asked through the flows."""

import numpy as np

from models import clock
from models.activity import ACTIVITY, CLICK
from models.flows.recommend import recommend
from models.flows.scene import Scene
from models.flows.suggest import suggest
from models.home import Home
from models.keys import key
from models.release import Release
from models.rules import Rules
from models.shopper import recall
from models.trends import Trends


class Trained:
    def __init__(self, path):
        self.folder = Home(path).release_folder(Home(path).ledger().active)
        self.release = release = Release.load(self.folder)
        self.knowledge = known = release.knowledge
        rules, trends = Rules.of([], known.catalogue), Trends.at_release(known)
        self.scene = Scene(release.manifest, release.networks, release.calendar, trends, rules)

    def shopper(self, *clicked):
        now, rows = self.release.manifest.end + clock.HOUR, self.knowledge.catalogue.vocabulary
        clicks = [(now - clock.MINUTE, 0, 0, rows.row(key(it)), CLICK, False) for it in clicked]
        return recall(self.knowledge.shoppers, [], now, np.array(clicks, ACTIVITY))

    def card(self, *clicked):
        card = suggest(self.scene, self.shopper(*clicked), self.knowledge.tables.index.read, 4)
        return [suggestion.query for suggestion in card.suggestions]

    def items(self, query, *clicked, k=10):
        return recommend(self.scene, self.shopper(*clicked), query, k)
