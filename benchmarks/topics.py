"""Leaf topics beside k-means on title TF-IDF: `python -m benchmarks.topics DATA [HOME]`.

A fifth of the queries is held out of training. Half of those are for choosing settings.
Two items are related if they share a query of the other half.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.timing import say
from maywant.models.core.arrays import Array
from maywant.models.core.keys import keys
from maywant.models.releases.release import Release
from maywant.models.settings import Settings
from maywant.models.storage.home import Home
from maywant.models.text.normalization import query_key
from maywant.offline.execution.progress import Progress
from maywant.offline.reading import read_data
from maywant.offline.simulator import write_shop
from maywant.offline.training.trainer import train


def pairwise(clusters: Array, items: Array, related: Array) -> str:
    """Over the pairs of `items`. Cluster 0 is no cluster."""
    sizes = np.bincount(clusters[items])[1:]
    together = (sizes * (sizes - 1) // 2).sum()
    left, right = clusters[related.T]
    found = ((left == right) & (left > 0)).sum()
    f1 = 2 * found / (together + len(related))
    return f"F1 {f1:.3f}, precision {found / together:.3f}, recall {found / len(related):.3f}"


def main(folder: Path, scratch: Path, home: Home) -> None:
    data, _ = read_data(folder, {})
    lot = pl.col("query").map_elements(query_key, pl.UInt64) % 10
    if not home.registry().active:
        write_shop(replace(data, events=data.events.remove(lot % 5 == 0)), scratch / "data")
        train(home, Settings(), Progress(), scratch / "data")
    artifacts = Release.load(home.release_folder(home.registry().active)).artifacts

    held = data.events.filter(lot == 5).drop_nulls("item_id")
    held = held.select("query", item=artifacts.catalogue.vocabulary[keys(held["item_id"])])
    pairs = held.join(held, on="query").filter(pl.col("item") < pl.col("item_right"))
    related, items = pairs.drop("query").unique().to_numpy(), held["item"].unique().to_numpy()
    leaves = artifacts.topics.of_item
    titles = TfidfVectorizer().fit_transform(artifacts.catalogue.about.titles.to_list())
    by_titles = 1 + KMeans(leaves.max(), n_init=1, random_state=0).fit_predict(titles)
    print(f"{leaves.max():,} clusters, {len(related):,} related pairs")
    say("leaf topics", pairwise(leaves, items, related))
    say("k-means on title TF-IDF", pairwise(by_titles, items, related))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        kept = Path(sys.argv[2] if len(sys.argv) > 2 else f"{temporary}/home")
        main(Path(sys.argv[1]), Path(temporary), Home(kept))
