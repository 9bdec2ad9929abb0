"""When going on from the active release would leave the networks behind the shop."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from maywant.models.core.arrays import Array
from maywant.models.releases.manifest import Manifest, has_todays_contract
from maywant.models.settings import ModelSettings
from maywant.offline.examples.building import Built
from maywant.offline.learning.jobs import PADDED

_LONGEST_CHAIN = 14
# An input has left its range if this share of rows lies half of that range outside it. Counts are
# read as logarithms, so clipping less than that loses little.
_MARGIN, _OUTSIDE = 0.5, 0.05
_AWAKE = 0.02  # of the rows, for an input that used to be constant
_ROUNDING = {"wide": 1e-4, "context": 0.011}
_FEWEST_EXAMPLES = 50


class StartAfresh(Exception):
    """A fine-tune has met a reason, which is its message."""


def reason_against(parent: Manifest, settings: ModelSettings) -> str | None:
    """Why this release should not be fine-tuned, as far as its manifest tells."""
    then = parent.settings.shape()
    if changed := [name for name, value in settings.shape().items() if value != then[name]]:
        return f"{', '.join(changed)} has changed"
    if not has_todays_contract(parent):
        return "this version has other features or tables than the active release"
    if "for_you" in parent.lacking:
        return "the active release had too little to learn from"
    if parent.fine_tunes >= _LONGEST_CHAIN:
        return f"the last {parent.fine_tunes} trainings were fine-tunes"
    return None


def features_out_of_range(weights: Path, built: Sequence[Built]) -> list[str]:
    """Those that the network's scaling would clip. A fine-tune keeps that scaling."""
    if sum(part.examples for part in built) < _FEWEST_EXAMPLES:
        return []
    scaling, found = load_file(weights), []
    for name, rounding in _ROUNDING.items():
        low, high = (scaling[f"{name}_scaling.{end}"] for end in ("low", "high"))
        margin = _MARGIN * (high - low) + rounding
        rows = np.concatenate([_rows(load_file(part.path), name) for part in built])
        outside = ((rows < low - margin) | (rows > high + margin)).mean(0)
        columns = np.flatnonzero(outside > np.where(high > low, _OUTSIDE, _AWAKE))
        found += [built[0].columns[name][column] for column in columns]
    return list(dict.fromkeys(found))


def _rows(examples: Mapping[str, Array], name: str) -> Array:
    """Without the candidates that only pad an example."""
    values = examples[name]
    if name == "wide" and "offset" in examples:
        values = values[examples["offset"] > PADDED]
    return values.reshape(-1, values.shape[-1])
