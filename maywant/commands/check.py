"""`maywant check`: what the files hold, what is wrong, and what can be trained."""

from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from maywant.commands.terminal import plain, table_of
from maywant.offline.phrases.outlook import outlook
from maywant.offline.reading import Summary, read_data
from maywant.offline.reading.import_report import quoted

_MAX_FILES = 10


def run(folder: Path, mapping: dict[str, Any]) -> None:
    data, summary = read_data(folder, mapping)
    console = Console()
    for title, table in [*_sections(summary), ("Cards without searches", table_of(outlook(data)))]:
        if table.row_count:
            console.print(Text(title, style="bold"), table, "", sep="\n")
    for proposal in summary.proposals:
        console.print("To read more, check this guess and put it in maywant.toml:", style="bold")
        for line in proposal.split("\n"):
            # Wrapped TOML could not be pasted.
            console.print(plain(line), soft_wrap=True)
        console.print()


def _sections(summary: Summary) -> list[tuple[str, Table]]:
    files: list[tuple[object, ...]] = [(it.name, it.table, it.rows) for it in summary.files]
    if rest := summary.files[_MAX_FILES:]:
        files[_MAX_FILES:] = [(f"{len(rest):,} more", "", sum(it.rows for it in rest))]
    contents = [
        ("items", summary.items),
        *((f"  with {name}", count) for name, count in summary.filled.items() if count),
        ("user profiles", summary.users),
    ]
    actions = [(it.action, it.rows, it.shoppers, it.first, it.last) for it in summary.actions]
    drops = [
        (it.rows, it.table, it.cause, f"{it.file}, row {it.row}: {it.example}")
        for it in summary.drops
    ]
    unread = [(table, ", ".join(map(quoted, it))) for table, it in summary.unread_columns.items()]
    features = [(it.name, f"no: {it.lacks}" if it.lacks else "yes") for it in summary.features]
    return [
        ("Files", table_of(files, "file", "table", "rows")),
        ("Catalogue and profiles", table_of(contents)),
        ("Events", table_of(actions, "action", "rows", "shoppers", "first (UTC)", "last (UTC)")),
        ("Left out", table_of(drops, "rows", "table", "why", "first")),
        ("Columns that are not read", table_of(unread)),
        ("Warnings", table_of(("-", warning) for warning in summary.warnings)),
        ("What these files can train", table_of(features)),
    ]
