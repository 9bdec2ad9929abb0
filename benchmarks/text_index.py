"""Our text index beside tantivy: `python -m benchmarks.text_index DATA [COPIES]`.

DATA has `items.parquet` and `events.parquet` with searches. COPIES repeats the catalogue.
Both get a query's words, and give the best products that hold any of them.
"""

import sys
from collections.abc import Callable
from itertools import cycle
from pathlib import Path

import numpy as np
import polars as pl
import tantivy

from benchmarks.timing import in_turns, say
from maywant.models.catalogue.indexing import Variant, index
from maywant.models.core.arrays import largest
from maywant.models.core.limits import MAX_TOTAL
from maywant.models.text.matching import Hits, postings_of
from maywant.models.text.normalization import words
from maywant.models.text.query_reading import literal

_QUERIES = 500


def ours(titles: list[str], queries: list[str]) -> Callable[[], object]:
    products = ((row, [Variant(row, str(row), {"title": it})]) for row, it in enumerate(titles))
    lexicon = index(products).lexicon("english")
    probes = cycle([literal(query, lexicon) for query in queries])

    def search() -> object:
        probe = next(probes)
        coverage = Hits.of(probe, postings_of(probe, lexicon.products), len(titles)).coverage
        rows = np.flatnonzero(coverage > 0)
        return rows[largest(coverage[rows], MAX_TOTAL)]

    return search


def peer(titles: list[str], queries: list[str]) -> Callable[[int], object]:
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("title", tokenizer_name="en_stem")
    builder.add_unsigned_field("row", fast=True)
    engine = tantivy.Index(builder.build())
    writer = engine.writer(num_threads=1)
    for row, title in enumerate(titles):
        document = tantivy.Document(title=title)
        document.add_unsigned("row", row)
        writer.add_document(document)
    writer.commit()
    engine.reload()
    searcher = engine.searcher()
    parsed = cycle([engine.parse_query(" ".join(words(it)), ["title"]) for it in queries])

    def search(count: int) -> object:
        hits = searcher.search(next(parsed), count, count=False).hits
        return searcher.fast_field_values("row", [address for _, address in hits])

    return search


def main(data: str, copies: str = "1") -> None:
    titles = pl.read_parquet(Path(data) / "items.parquet")["title"].to_list() * int(copies)
    searched = pl.read_parquet(Path(data) / "events.parquet")["query"].drop_nulls().unique().sort()
    queries = searched.sample(_QUERIES, seed=0).to_list()
    search = peer(titles, queries)
    turns = {
        "ours": ours(titles, queries),
        **{f"tantivy's best {n:,}": lambda n=n: search(n) for n in (100, MAX_TOTAL)},
    }
    times = {name: np.median(it) for name, it in in_turns(turns, 4 * _QUERIES).items()}
    own = times.pop("ours")
    print(f"The text index, {len(titles):,} titles")
    say(f"every match, and the best {MAX_TOTAL:,}", f"{own:.2f} ms")
    for name, theirs in times.items():
        say(f"  as a share of {name}", f"{own / theirs:.2f} ({theirs:.2f} ms)")


if __name__ == "__main__":
    main(*sys.argv[1:])
