"""What a fine-tune does otherwise than a full training."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from maywant.models.core.clock import HOUR
from maywant.models.core.errors import HomeError
from maywant.models.releases.manifest import MANIFEST, Manifest, verified_manifest
from maywant.offline.dataset.corpus import Corpus
from maywant.offline.examples.replay import TimeFold
from maywant.offline.examples.splits import Split

CASES_SHARE = 0.2  # of what a full training may learn from
VALIDATION_SHARE = 0.25  # of what is new
_USUAL_GROWTH, _LEAST_EFFORT = 0.18, 0.25  # of the log between a full training's snapshots
_SLIGHT_GROWTH = 0.02
_WINDOWS_BACK = 5


def _growth(corpus: Corpus, since: int) -> float:
    return len(corpus.between(since, corpus.end)) / max(len(corpus.events), 1)


def graph_effort(corpus: Corpus, parent: Manifest) -> float:
    """A graph that has hardly grown needs few steps."""
    return min(max(_growth(corpus, parent.end) / _USUAL_GROWTH, _LEAST_EFFORT), 1)


def is_slight(corpus: Corpus, since: int) -> bool:
    """Whether so little has happened that it is not worth learning the graphs again."""
    return _growth(corpus, since) < _SLIGHT_GROWTH


def earlier_folds(corpus: Corpus, active: Path, cut: int) -> list[TimeFold]:
    """The new events before `cut`, and those that the active release held out.

    Without the latter, a daily schedule would never teach the rankers its last hours.
    """
    folds = [TimeFold.of_release(active, corpus, cut)]
    manifest = folds[0].manifest
    for older, _ in islice(ancestors(active), 1):
        before = TimeFold.of_release(older, corpus, manifest.end)
        folds[:0] = Split.at(manifest.held_out_from or manifest.end, [before]).held_out
    return folds


def with_conversion_score(fold: TimeFold, release: Path) -> TimeFold:
    """With that release's CVR network alone."""
    features = Manifest.read(release / MANIFEST).features
    return fold.with_networks(release, {task: it for task, it in features.items() if task == "cvr"})


def conversion_split(corpus: Corpus, active: Path) -> Split:
    """The newest clicks whose window has closed.

    A day's clicks are all still open when it ends, and by the next day they are in the active
    release's tables. So they are replayed against an older release, which has not seen them.
    """
    window = round(Manifest.read(active / MANIFEST).settings.conversion_hours * HOUR)
    recent = (it for it, end in ancestors(active) if end >= corpus.end - _WINDOWS_BACK * window)
    whole = TimeFold.of_release([active, *recent][-1], corpus, corpus.end - window)
    cut = whole.end - round(VALIDATION_SHARE * (whole.end - whole.start))
    return Split.at(cut, [whole.with_networks(whole.folder, {})] if whole.end > whole.start else [])


def ancestors(release: Path) -> Iterator[tuple[Path, int]]:
    """Those that are still kept and whole, newest first, each with the end of its data."""
    manifest = Manifest.read(release / MANIFEST)
    with suppress(HomeError):
        while manifest.parent:
            manifest = verified_manifest(folder := release.parent / manifest.parent)
            yield folder, manifest.end
