"""`maywant evaluate` and its page."""

import json
import re
from datetime import UTC, datetime

import polars as pl
import pytest

from maywant.offline.evaluation.scoring import MODEL
from maywant.offline.holdout import figures
from maywant.offline.holdout.evaluate import Evaluation, Period, SampleCard, TaskResult
from maywant.offline.holdout.page import page
from maywant.offline.simulator import simulate, write_shop
from tests.parts import maywant


def test_the_page_plots_the_figures_and_keeps_shoppers_text_as_text():
    rows = pl.DataFrame(
        {"shopper": range(100), MODEL: [0.2, 0.2, 0.6, 0.6] * 25, "label": [0.0, 0, 0, 1] * 25}
    ).with_columns(returning=True, **{"item rate": 0.25})
    task = TaskResult("auc", figures.segments("cvr", rows), None, figures.calibration(rows))
    period, markup = Period(9, datetime.now(UTC), datetime.now(UTC)), '<img src="x">'
    card = SampleCard([markup], [markup], [markup], hit=True)
    html = page(Evaluation(period, period, {"cvr": task}, {"suggest": "no searches"}, [card]))
    assert html.count("&lt;img src=&#34;x&#34;&gt;") == 3
    assert not re.search(r"<(img|script|link)|url\(|https?:", html)
    assert 'class="value" width="83.33%"' in html
    assert html.count("<circle") == 2
    assert "too few cases" in html
    assert "Not measured: no searches" in html


@pytest.mark.parametrize(
    ("split", "cause"), [("yesterday", "an ISO time"), ("2001-01-01", "events on both sides")]
)
def test_a_bad_split_is_refused_with_its_cause(shop_folder, tmp_path, split, cause):
    done = maywant("evaluate", shop_folder, "--output", tmp_path, "--split", split, succeeds=False)
    assert cause in done.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_it_trains_on_the_earlier_events_alone_and_measures_the_rest(tmp_path):
    shop, output = simulate(events=15_000), tmp_path / "out"
    write_shop(shop, tmp_path / "shop")
    printed = maywant("evaluate", tmp_path / "shop", "--output", output).stdout
    assert {path.name for path in output.iterdir()} == {"evaluation.html", "evaluation.json"}
    found = json.loads((output / "evaluation.json").read_text())
    trained, replayed = found["trained_on"], found["replayed"]
    assert trained["last"] < replayed["first"]
    assert trained["events"] + replayed["events"] == len(shop.events)
    assert replayed["events"] == pytest.approx(len(shop.events) / 5, abs=5)
    assert set(found["tasks"]) == {"suggest", "recommend", "for_you", "together", "cvr"}
    # The simulated shoppers follow missions, which popularity cannot see.
    everyone = found["tasks"]["suggest"]["segments"][0]
    assert everyone["leads"]["popular queries"]["low"] > 0
    figure = f"{everyone['figures'][MODEL]['value']:.3f}"
    assert figure in printed
    assert figure in (output / "evaluation.html").read_text()
