"""The `maywant` command."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from maywant.models.core.errors import MaywantError, SettingsError
from maywant.models.core.limits import MAX_K

if TYPE_CHECKING:
    from maywant.models.settings import Settings
    from maywant.models.storage.home import Home

app = typer.Typer(
    help="Suggested queries, their items, conversion scores and topics for an online shop.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
releases_app = typer.Typer(help="List, activate and roll back releases.")
app.add_typer(releases_app, name="releases")

DEFAULT_HOME = Path("home")
Data = Annotated[Path, typer.Argument(help="A folder of the shop's exports.")]
HomePath = Annotated[
    Path, typer.Option(envvar="MAYWANT_HOME", help="Where releases and the log are kept.")
]
Config = Annotated[Path | None, typer.Option(envvar="MAYWANT_CONFIG", help="A maywant.toml.")]


def _settings(config: Path | None, *folders: Path | None, **options: Any) -> Settings:
    """maywant.toml in each folder, then here, then `config`, the environment and the options."""
    from maywant.models.settings import load_settings

    if config and not config.is_file():
        raise SettingsError(f"There is no file {config}.")
    files = [folder / "maywant.toml" for folder in (*folders, Path()) if folder]
    given = {name: value for name, value in options.items() if value is not None}
    return load_settings(*files, *([config] if config else []), **given)


def _home(path: Path, config: Path | None) -> Home:
    from maywant.models.migrations import open_home

    return open_home(path, _settings(config, path))


@app.command()
def demo(
    home: Annotated[Path | None, typer.Option(help="By default, a temporary folder.")] = None,
    port: Annotated[
        int, typer.Option(min=1, max=65_534, help="Of the API; the storefront takes the next.")
    ] = 8000,
) -> None:
    """Simulate a shop, train on it, and serve it with a storefront."""
    from maywant.commands import demo

    demo.run(home, port)


@app.command()
def simulate(
    data: Annotated[Path, typer.Argument(help="The folder to write.")],
    events: Annotated[int, typer.Option(min=1_000)] = 30_000,
    shoppers: Annotated[int | None, typer.Option(min=10, help="By default, to scale.")] = None,
    items: Annotated[int | None, typer.Option(min=30, help="By default, to scale.")] = None,
    days: Annotated[int, typer.Option(min=2)] = 30,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Write the exports of a simulated shop."""
    from maywant.commands import simulate

    simulate.run(data, events=events, shoppers=shoppers, items=items, days=days, seed=seed)


@app.command()
def check(data: Data, config: Config = None) -> None:
    """Say what the files hold, what is wrong with them, and what can be trained."""
    from maywant.commands import check

    check.run(data, _settings(config, data).data)


@app.command()
def train(
    data: Annotated[Path | None, typer.Argument(help="By default, the folder used last.")] = None,
    home: HomePath = DEFAULT_HOME,
    full: Annotated[bool, typer.Option("--full", help="Start afresh; do not fine-tune.")] = False,
    config: Config = None,
) -> None:
    """Train a release on the shop's files and the event log. It goes live unless it is worse."""
    from maywant.commands import train

    train.run(data, home, lambda folder: _settings(config, folder, home), full=full)


@app.command()
def serve(
    home: HomePath = DEFAULT_HOME,
    host: Annotated[str | None, typer.Option(help="By default, loopback.")] = None,
    port: Annotated[int | None, typer.Option(help="By default, 8000.")] = None,
    workers: Annotated[int | None, typer.Option(help="Processes; one for each core.")] = None,
    redis_url: Annotated[str | None, typer.Option(help="By default, embedded SQLite.")] = None,
    config: Config = None,
) -> None:
    """Serve the active release over HTTP."""
    from maywant.commands import serve

    serve.run(
        home, _settings(config, home, host=host, port=port, workers=workers, redis_url=redis_url)
    )


@app.command()
def storefront(
    home: HomePath = DEFAULT_HOME,
    api_url: Annotated[str, typer.Option(help="The service.")] = "http://127.0.0.1:8000",
    host: str = "127.0.0.1",
    port: int = 8001,
    config: Config = None,
) -> None:
    """Serve the example storefront, whose backend calls the service."""
    from maywant.commands import storefront

    storefront.run(home, _settings(config, home), api_url=api_url, host=host, port=port)


@app.command()
def evaluate(
    data: Data,
    output: Annotated[Path, typer.Option(help="A folder for the reports.")] = Path("evaluation"),
    split: Annotated[
        str | None, typer.Option(help="An ISO time. By default, before the newest fifth of events.")
    ] = None,
    config: Config = None,
) -> None:
    """Train on the earlier part of a log, and measure the answers on the rest."""
    from maywant.commands import evaluate

    evaluate.run(data, _settings(config, data), output=output, split=split)


@app.command()
def report(
    home: HomePath = DEFAULT_HOME,
    experiment: Annotated[str | None, typer.Option(help="By default, the latest.")] = None,
    config: Config = None,
) -> None:
    """Show the tap rate and the results of an A/B test."""
    from maywant.commands import report

    report.run(_home(home, config), experiment)


@app.command()
def export(
    kind: Annotated[
        Literal["cards", "items", "similar", "together"],
        typer.Argument(help="Cards or items for shoppers; similar or together for products."),
    ],
    output: Annotated[Path, typer.Argument(help="A .csv or .parquet file.")],
    shoppers: Annotated[
        Path | None, typer.Option(help="A file of ids or e-mail addresses. By default, everyone.")
    ] = None,
    k: Annotated[
        int | None, typer.Option(min=1, max=MAX_K, help="By default, 4 queries or 10 items.")
    ] = None,
    home: HomePath = DEFAULT_HOME,
    config: Config = None,
) -> None:
    """Write a list for every shopper or product, as for e-mails. It records no traffic."""
    from maywant.commands import export

    export.run(kind, output, home, _settings(config, home), shoppers, k)


@app.command()
def topics(
    home: HomePath = DEFAULT_HOME,
    depth: Annotated[int, typer.Option(min=1, help="Levels to show.")] = 2,
    config: Config = None,
) -> None:
    """Show the topic tree."""
    from maywant.commands import topics

    topics.run(_home(home, config), depth)


@app.command()
def move(home: HomePath = DEFAULT_HOME, config: Config = None) -> None:
    """Move a stopped home into the `database_url` and `storage_url` that are set."""
    from maywant.commands import move

    move.run(home, _settings(config, home))


@releases_app.callback(invoke_without_command=True)
def releases(context: typer.Context, home: HomePath = DEFAULT_HOME, config: Config = None) -> None:
    context.obj = lambda other: _home(other or home, config)
    if context.invoked_subcommand is None:
        list_releases(context)


OtherHome = Annotated[Path | None, typer.Option(help="Where releases and the log are kept.")]


@releases_app.command("list")
def list_releases(context: typer.Context, home: OtherHome = None) -> None:
    """List the releases, newest first."""
    from maywant.commands import releases

    releases.show(context.obj(home))


@releases_app.command()
def features(
    context: typer.Context,
    release: Annotated[str | None, typer.Argument(help="By default, the active one.")] = None,
    home: OtherHome = None,
) -> None:
    """Show what each of a release's networks reads."""
    from maywant.commands import releases

    releases.show_features(context.obj(home), release)


@releases_app.command()
def activate(context: typer.Context, release: str, home: OtherHome = None) -> None:
    """Make a release the active one. Running services swap to it."""
    from maywant.commands import releases

    releases.activate(context.obj(home), release)


@releases_app.command()
def rollback(context: typer.Context, home: OtherHome = None) -> None:
    """Go back to the release that was active before."""
    from maywant.commands import releases

    releases.roll_back(context.obj(home))


def main() -> None:
    try:
        app()
    except (MaywantError, OSError) as error:
        sys.exit(f"maywant: {error}")
