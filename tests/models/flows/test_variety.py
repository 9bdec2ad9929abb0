from maywant.models.flows.variety import varied


def test_those_over_the_limit_wait_until_the_top_is_full_and_none_is_lost():
    kinds = ["mug"] * 5 + [0] * 4 + ["hat"] * 4 + ["mug"]
    assert varied(range(14), kinds, 3) == [0, 1, 2, 5, 6, 7, 8, 9, 10, 11, 3, 4, 12, 13]
    assert varied(range(5), ["mug"] * 5, 3) == [0, 1, 2, 3, 4]
