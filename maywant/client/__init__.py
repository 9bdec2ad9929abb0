"""A typed client of the HTTP API, sync and async."""

from maywant.client.calls import ApiError
from maywant.client.clients import AsyncClient, Client
from maywant.models.api.experiments import Arm, Experiment
from maywant.models.api.fields import ItemUpdate
from maywant.models.api.requests import Event, Filters
from maywant.models.api.rules import Rule

__all__ = [
    "ApiError",
    "Arm",
    "AsyncClient",
    "Client",
    "Event",
    "Experiment",
    "Filters",
    "ItemUpdate",
    "Rule",
]
