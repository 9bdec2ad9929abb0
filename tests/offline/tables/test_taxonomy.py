import math

import numpy as np
import pytest
from scipy import sparse

from maywant.models.core.arrays import unit
from maywant.offline.tables.topics import taxonomy


def test_eq_13_on_four_points():
    points = np.array([[0.0], [2], [10], [12]])
    # Between: 2 * 25 + 2 * 25. Within: 4. (N - k) / (k - 1) = 2.
    assert taxonomy.calinski_harabasz(points, np.array([0, 0, 1, 1])) == pytest.approx(50)


def test_eq_13_chooses_the_planted_number_of_clusters():
    random = np.random.default_rng(0)
    points = unit(np.eye(32)[:4].repeat(30, 0) + random.normal(0, 0.03, (120, 32)))
    assert taxonomy.best_clustering(points, (10, 30, 60), seed=1).max() + 1 == 4


def test_eq_15_compares_logarithms_of_token_counts():
    found = taxonomy.popularity(np.array([math.e**2]), np.array([math.e**4]))
    assert found == pytest.approx([0.75])


def test_eq_16_is_a_softmax_over_topics_and_one_more():
    relevance = sparse.csr_array(np.log([[6.0, 2, 1]]))
    found = taxonomy.log_concentration(relevance, np.array([0, 0, 0]), np.array([0, 1, 2]))
    assert np.exp(found) == pytest.approx([0.6, 0.2, 0.1])


def test_eq_16_does_not_overflow():
    relevance = sparse.csr_array([[900.0, 900, 0]])
    found = taxonomy.log_concentration(relevance, np.array([0]), np.array([1]))
    assert np.exp(found) == pytest.approx([0.5])


def test_eq_14_is_their_geometric_mean():
    assert taxonomy.representativeness(np.array([0.8]), np.log([0.2])) == pytest.approx([0.4])
