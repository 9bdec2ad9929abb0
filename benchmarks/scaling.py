"""Times the same requests on two shops in turns, to show what a shop's size costs."""

import sys

import numpy as np

from benchmarks.served import STORES, served
from benchmarks.shops import folder_of
from benchmarks.timing import in_turns, say
from benchmarks.traffic import Connection


def main(smaller: str, larger: str, work: str) -> None:
    for store in STORES:
        print(f"Requests, {larger} over {smaller}, {store}")
        with (
            served(folder_of(smaller, work), store) as small,
            served(folder_of(larger, work), store) as large,
        ):
            first, second = (it.questions | it.traffic.other_reads() for it in (small, large))
            for name in filter(second.__contains__, first):
                turns = {
                    smaller: Connection(small.service).each(first[name]),
                    larger: Connection(large.service).each(second[name]),
                }
                low, high = map(np.median, in_turns(turns, 300).values())
                say(name, f"{high / low:.2f} x ({low:.2f} ms, {high:.2f} ms)")


if __name__ == "__main__":
    main(*sys.argv[1:])
