import pytest
from scipy.sparse import csr_array

from maywant.offline.tables.indexes import query_given_item


def test_one_impression_does_not_replace_an_items_clicks():
    chosen, shown = csr_array([[1_000.0], [0]]), csr_array([[0], [1.0]])
    assert query_given_item(chosen, shown).toarray()[0] == pytest.approx([1_000 / 1_001, 1 / 1_001])
