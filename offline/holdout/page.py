"""An evaluation as one HTML page that needs no other file."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from maywant.offline.evaluation.scoring import MODEL
from maywant.offline.holdout.evaluate import Evaluation

TITLES = {
    "suggest": "Suggested queries",
    "card": "Cards, by the items that came next",
    "recommend": "Items for a query",
    "for_you": "For you",
    "together": "Bought together",
    "cvr": "Conversion",
}


def page(evaluation: Evaluation) -> str:
    templates = Environment(
        loader=PackageLoader("maywant.offline.holdout", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    template = templates.get_template("page.html")
    return template.render(evaluation=evaluation, titles=TITLES, model=MODEL)
