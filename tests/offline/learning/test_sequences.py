"""Pre-training, on planted patterns."""

import numpy as np
import torch

from maywant.models.core.actions import PURCHASE
from maywant.models.core.arrays import unit
from maywant.models.core.runtime import Network
from maywant.models.core.tasks import SEQUENCE_UNITS
from maywant.models.networks.sequence_encoder import SequenceEncoder
from maywant.offline.learning.jobs import Histories, SequenceJob
from maywant.offline.learning.sequences import learn

KINDS, SHOPPERS = 20, 1_000


def test_it_tells_the_rest_of_an_order_from_the_next_order():
    """Item n is ordered with n + 20, and a week later comes n + 40."""
    random = np.random.default_rng(0)
    items = (random.integers(KINDS, size=(SHOPPERS, 1)) + KINDS * np.arange(3)).ravel()
    hours = np.tile(np.float32([168, 168, 0]), SHOPPERS)
    owners, actions = np.arange(SHOPPERS).repeat(3), np.full(len(items), PURCHASE)
    histories = Histories(items, actions, hours, owners, np.ones(len(items), bool))
    content = random.standard_normal((3 * KINDS, 16)).astype(np.float32)
    table = np.zeros((3 * KINDS, SEQUENCE_UNITS), np.float32)
    result = learn(SequenceJob({}, histories, content, table, 250_000, 0))
    weight, bias = (result.weights[f"from_content.{name}"] for name in ("weight", "bias"))
    vectors, network = unit(content @ weight.T + bias + result.table), Network(result.model)

    def expected(item, age):
        step = {"steps": vectors[[item]], "actions": actions[:1], "hours": np.float32([age])}
        return (vectors @ network(step)).argmax()

    assert [expected(n, 0) - n for n in range(KINDS)] == [KINDS] * KINDS
    assert [expected(n, 168) - n for n in range(KINDS)] == [2 * KINDS] * KINDS


def test_a_step_of_training_sees_only_what_serving_would():
    torch.manual_seed(0)
    encoder = SequenceEncoder().eval()
    for parameter in encoder.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    steps, actions = torch.randn(2, 6, SEQUENCE_UNITS), torch.randint(4, (2, 6))
    hours = torch.tensor([[900.0, 500, 500, 30, 2, 1]] * 2)
    asked = torch.tensor([[500.0, 500, 30, 2, 1, 0]] * 2)
    in_training = encoder.at_every_step(steps, actions, hours, asked)
    for end in range(1, 7):
        served = encoder(steps[:, :end], actions[:, :end], hours[:, :end] - asked[:, end - 1, None])
        torch.testing.assert_close(in_training[:, end - 1], served, atol=1e-5, rtol=1e-4)
