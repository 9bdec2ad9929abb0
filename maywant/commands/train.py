"""`maywant train`."""

from collections.abc import Callable
from pathlib import Path

from rich.console import Console
from rich.table import Table

from maywant.models.core.errors import MaywantError
from maywant.models.core.tasks import Part
from maywant.models.migrations import open_home
from maywant.models.releases.manifest import Manifest
from maywant.models.settings import Settings
from maywant.offline.evaluation.metrics import NAMES
from maywant.offline.execution.progress import Progress
from maywant.offline.training.trainer import remembered_data, train

_WITHOUT: dict[Part, str] = {
    "text": "Searches match words, but not meaning",
    "suggest": "Queries are ranked by their path scores alone",
    "recommend": "Items for a query are ranked by a fixed blend of text, clicks and sales",
    "for_you": '"For you" lists are ranked by similarity and popularity alone',
    "together": "What goes with a product is ranked by counts alone",
    "cvr": "There are no conversion scores",
}


def run(
    data: Path | None, path: Path, settings_for: Callable[[Path | None], Settings], *, full: bool
) -> None:
    home = open_home(path, settings_for(data))
    outcome = train(home, settings_for(data or remembered_data(home)), Progress(), data, full=full)
    console = Console(markup=False, highlight=False)
    if outcome.manifest.metrics:
        console.print(_validation(outcome.manifest))
    for task, effect in _WITHOUT.items():
        if reason := outcome.manifest.lacking.get(task):
            console.print(f"{effect}: {reason}", soft_wrap=True)
    if not outcome.verdict.accepted:
        raise MaywantError(
            f"Release {outcome.release} stays inactive. It is {outcome.verdict.reason}. "
            f"`maywant releases activate {outcome.release}` overrules this."
        )
    console.print(f"Release {outcome.release} is active: {outcome.verdict.reason}.", soft_wrap=True)


def _validation(manifest: Manifest) -> Table:
    table = Table(
        "task", "metric", "cases", "method", "value", title="On the newest events, held out"
    )
    for task, figures in manifest.metrics.items():
        heading = [task, NAMES[task], f"{figures['cases']:,.0f}"]
        for method, value in list(figures.items())[1:]:
            table.add_row(*heading, method, f"{value:.3f}")
            heading = ["", "", ""]
        table.add_section()
    return table
