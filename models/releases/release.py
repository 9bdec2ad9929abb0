"""A release, loaded: one immutable folder with all that a training run learned."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, Self

from maywant.models.artifacts import Artifacts
from maywant.models.catalogue.rules import Rules
from maywant.models.context import Calendar, Context, ServingContext
from maywant.models.core.arrays import Array
from maywant.models.core.runtime import Network
from maywant.models.core.tasks import Task
from maywant.models.features.contract import FeatureSet
from maywant.models.features.sets import FEATURES
from maywant.models.live.trends import Trends
from maywant.models.queries.admission import Policy
from maywant.models.releases.manifest import Manifest, outdated_networks, verified_manifest
from maywant.models.retrieval.candidates import Candidates


@dataclass(frozen=True)
class Model:
    """A network, fed the features that it was trained on."""

    network: Network
    features: FeatureSet[Any]

    def __call__(self, context: Context, candidates: Candidates) -> Array:
        return self.network(self.features.inputs(context, candidates))


@dataclass(frozen=True)
class Release:
    id: str
    manifest: Manifest
    artifacts: Artifacts
    networks: Mapping[Task, Model]
    calendar: Calendar

    @classmethod
    def load(cls, folder: Path) -> Self:
        manifest = verified_manifest(folder)
        artifacts = Artifacts.load(folder, manifest.tables)
        networks = load_networks(folder, manifest)
        return cls(folder.name, manifest, artifacts, networks, calendar_of(manifest))

    def policy(self, blocked: Iterable[str] = (), approved: frozenset[int] = frozenset()) -> Policy:
        """What it was trained not to suggest stays blocked."""
        return Policy(frozenset([*self.manifest.settings.blocked_queries, *blocked]), approved)

    def serving(
        self,
        artifacts: Artifacts | None = None,
        trends: Trends | None = None,
        rules: Rules | None = None,
    ) -> ServingContext:
        """By default as it was trained, with no updates, later events or rules."""
        artifacts = artifacts or self.artifacts
        return ServingContext(
            artifacts,
            trends or Trends.at_release(artifacts, self.policy()),
            rules or Rules.of([], artifacts.catalogue),
            self.networks,
            self.manifest.lacking,
            self.calendar,
            self.manifest.tap_rate,
        )


def load_networks(folder: Path, manifest: Manifest) -> dict[Task, Model]:
    """Those that the manifest lists, whatever else the folder holds."""
    outdated = outdated_networks(manifest)
    return {
        task: Model(Network(folder / "networks" / f"{task}.onnx"), FEATURES[task].select(uses))
        for task, uses in manifest.features.items()
        if task not in outdated
    }


def calendar_of(manifest: Manifest) -> Calendar:
    days = ((day - date(1970, 1, 1)).days for day in manifest.settings.special_days)
    return Calendar(frozenset(days), manifest.span)
