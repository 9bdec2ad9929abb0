"""The shop's names for actions, turned into ours."""

from typing import Final

import polars as pl

from maywant.models.core.actions import ACTIONS
from maywant.offline.reading import values
from maywant.offline.reading.formats.nested import Tracker
from maywant.offline.reading.import_report import PLACE, ImportReport, quoted
from maywant.offline.reading.mapping import EventSource
from maywant.offline.reading.names import squeeze
from maywant.offline.reading.proposal import propose_actions
from maywant.offline.reading.schema import EVENTS

_MAX_NAMED: Final = 12


def with_actions(
    frame: pl.DataFrame, source: EventSource, tracker: Tracker | None, report: ImportReport
) -> pl.DataFrame:
    if source.action:
        return frame.with_columns(action=pl.lit(source.action, EVENTS["action"]))
    action = pl.col("action")
    frame = frame.with_columns(values.ids(frame["action"]))
    fix = "" if source.has_header else "If it is a title, set data.events.skip_rows."
    frame = report.reject(frame, action.is_null(), "no action", "action", fix)

    usual = tracker.actions if tracker else {name: name for name in ACTIONS}
    known = {squeeze(name): ours for name, ours in (*usual.items(), *source.actions.items())}
    meanings = {name: known.get(squeeze(name)) for name in frame["action"].unique()}
    if unknown := [name for name, ours in meanings.items() if ours is None]:
        rows = frame.filter(action.is_in(unknown))
        if not tracker:  # however rare it is, it may be all of the shop's purchases
            guess = propose_actions(unknown, source.actions)
            fix = (
                f"The actions are {', '.join(ACTIONS)} and ignore. Check this guess and put it "
                f"under [data.events] in maywant.toml:\n\n{guess}"
            )
            raise report.error(rows, "unknown action", "action", fix)
        report.warnings.append(_unused_names(rows))

    used = {name: ours for name, ours in meanings.items() if ours in ACTIONS}
    if unused := list(meanings.keys() - used.keys()):
        frame = report.exclude(frame, action.is_in(unused), "an action that is not used", "action")
    return frame.with_columns(
        action.replace_strict(used, default=None, return_dtype=EVENTS["action"])
    )


def _unused_names(rows: pl.DataFrame) -> str:
    counts = rows.select(*PLACE, "action").unique().group_by("action").len()
    top = counts.sort("len", "action", descending=[True, False]).head(_MAX_NAMED)
    names = ", ".join(f"{quoted(name)} ({count:,})" for name, count in top.iter_rows())
    more = ", ..." if counts.height > _MAX_NAMED else ""
    return f"Events that are not used, unless data.events.actions names them: {names}{more}."
