"""What counts as valid input, in files and over HTTP alike."""

from datetime import UTC, datetime
from typing import Final

MAX_ID_LENGTH: Final = 256
MAX_QUERY_LENGTH: Final = 1_000
MAX_TEXT_LENGTH: Final = 2_000
MAX_MARKUP_LENGTH: Final = 100_000  # of a description as it is given
MAX_DESCRIPTION_LENGTH: Final = 5_000  # of the text that is kept of it
MAX_ATTRIBUTES: Final = 50
EARLIEST_TIME: Final = datetime(1970, 1, 1, tzinfo=UTC)
LATEST_TIME: Final = datetime(2200, 1, 1, tzinfo=UTC)
# From here to LATEST_TIME, a number's size tells its unit, and it is no date like 202403140930.
FIRST_EPOCH: Final = int(datetime(1980, 1, 1, tzinfo=UTC).timestamp())

MAX_HEAD_BYTES: Final = 64 * 2**10
MAX_BODY_BYTES: Final = 4 * 2**20
MAX_BODY_PARTS: Final = 30_000  # objects, lists and keys; the fullest valid body has 12,000
MAX_BATCH: Final = 1_000
MAX_K: Final = 200
MAX_TOTAL: Final = 1_000  # items in a list, over all its pages
MAX_RULES: Final = 1_000


def widest_query(products: int) -> float:
    """How many of a catalogue's products a suggestion can name and still narrow it down."""
    return max(0.02 * products, 70)


MAX_BROWSER_EVENTS: Final = 100
