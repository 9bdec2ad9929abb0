"""The feature contract: a release names what each network reads, and gets just that."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import BaseModel

from maywant.models.context import Context
from maywant.models.core.arrays import Array, as_columns
from maywant.models.retrieval.candidates import Candidates

# Numbers, (candidates,) arrays and (columns, candidates) arrays, in the order of their columns.
Columns = Sequence[Array | float]


def shared[Scored: Candidates, Result](
    compute: Callable[[Context, Scored], Result],
) -> Callable[[Context, Scored], Result]:
    """Computed once for some candidates, however many features and networks ask for it."""

    def once(context: Context, candidates: Scored) -> Result:
        if compute not in candidates.computed:
            candidates.computed[compute] = compute(context, candidates)
        result: Result = candidates.computed[compute]
        return result

    return once


class FeatureUse(BaseModel):
    """A feature, as a manifest lists it."""

    name: str
    version: int
    tables: list[str]


class Feature[Scored: Candidates]:
    """A group of columns. Releases know it by its function's name, so that name must stay.

    Raise `version` when the function's values change. `tables` are those that it reads.
    """

    def __init__(
        self, compute: Callable[[Context, Scored], Any], *tables: str, version: int = 1
    ) -> None:
        self.name, self.tables, self.version = compute.__name__, tables, version
        self._compute = shared(compute)

    def __call__(self, context: Context, candidates: Scored) -> Any:
        return self._compute(context, candidates)


@dataclass(frozen=True)
class FeatureSet[Scored: Candidates]:
    """What one network reads."""

    prior: Feature[Scored]  # the simple score that the network corrects, and that can serve alone
    wide: Sequence[Feature[Scored]]  # Columns, with a value for each candidate
    context: Sequence[Feature[Scored]]  # a vector that is the same for all candidates
    tensors: Sequence[Feature[Scored]] = ()  # inputs of their own, by name

    def __iter__(self) -> Iterator[Feature[Scored]]:
        return iter((self.prior, *self.wide, *self.context, *self.tensors))

    def simple_score(self, context: Context, candidates: Scored) -> Array:
        return as_columns(len(candidates), self.prior(context, candidates)).ravel()

    def inputs(self, context: Context, candidates: Scored) -> dict[str, Array]:
        wide = (part for it in (self.prior, *self.wide) for part in it(context, candidates))
        of_all = [feature(context, candidates) for feature in self.context]
        inputs = {
            "prior": self.simple_score(context, candidates),
            "wide": as_columns(len(candidates), wide),
            "context": np.concatenate(of_all, dtype=np.float32),
        }
        for feature in self.tensors:
            inputs |= feature(context, candidates)
        return inputs

    def columns(self, context: Context, candidates: Scored) -> dict[str, list[str]]:
        """The feature behind each column of `wide` and of `context`."""
        return {
            "wide": [
                it.name
                for it in (self.prior, *self.wide)
                for _ in as_columns(len(candidates), it(context, candidates)).T
            ],
            "context": [it.name for it in self.context for _ in it(context, candidates)],
        }

    def uses(self) -> list[FeatureUse]:
        return [FeatureUse(name=it.name, version=it.version, tables=list(it.tables)) for it in self]

    def select(self, uses: Sequence[FeatureUse]) -> FeatureSet[Scored]:
        """Just these features, in this order."""

        def among(features: Sequence[Feature[Scored]]) -> list[Feature[Scored]]:
            by_name = {feature.name: feature for feature in features}
            return [by_name[use.name] for use in uses if use.name in by_name]

        return FeatureSet(self.prior, among(self.wide), among(self.context), among(self.tensors))
