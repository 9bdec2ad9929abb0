"""How much a training learns from. It grows with the log, though more slowly."""

_USUAL_EVENTS = 200_000


def budget(usual: int, events: int, effort: float, growth: float = 1 / 3) -> int:
    """`usual` is for a log of up to 200,000 events, at an `effort` of 1."""
    return round(usual * effort * float(max(events / _USUAL_EVENTS, 1) ** growth))
