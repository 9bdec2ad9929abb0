import numpy as np
import pytest
import torch

from maywant.models.core.runtime import Network
from maywant.models.core.tasks import ENTITIES, SEQUENCE_UNITS
from maywant.models.networks.attention_gru import UNITS, AttentionGRU
from maywant.offline.learning.export import export


def ranker():
    torch.manual_seed(0)
    network = AttentionGRU(wide=5, context=3, vector=4)
    network.wide_scaling.fit(torch.rand(50, 5))
    network.context_scaling.fit(torch.rand(50, 3))
    for name, parameter in network.named_parameters():
        if name != "epsilon":
            torch.nn.init.normal_(parameter, std=0.3)
    return network.eval()


def example(actions, candidates, entities=40):
    return {
        "words": torch.randint(0, 2**30, (entities, 8), dtype=torch.int32),
        "categories": torch.randint(0, 9, (entities, 3), dtype=torch.int32),
        "vectors": torch.randn(entities, 4),
        "steps": torch.randint(entities, (1, actions + 1)),
        "actions": torch.cat([torch.tensor([[5]]), torch.randint(5, (1, actions))], 1),
        "hours": (torch.rand(1, actions + 1) * 50).sort().values,
        "user": torch.tensor([[77]]),
        "context": torch.rand(1, 3),
        "candidates": torch.randint(entities, (1, candidates)),
        "wide": torch.rand(1, candidates, 5),
        "prior": torch.rand(1, candidates),
        "aim": torch.randn(1, SEQUENCE_UNITS),
    }


def test_eq_11_multiplies_each_state_by_its_actions_matrix():
    network = ranker()
    network.epsilon.data.zero_()
    matrices = torch.zeros(6, UNITS, UNITS)
    matrices[0, :2, :2] = torch.tensor([[1.0, 2], [3, 4]])
    matrices[3, :2, :2] = torch.tensor([[0.0, 1], [-1, 0]])
    network.action_matrices.data = matrices.flatten(0, 1)
    states = torch.zeros(1, 2, UNITS)
    states[0, :, :2] = torch.tensor([5.0, 6])
    found = network.modified(states, torch.tensor([[0, 3]]), torch.ones(1, 2))
    assert found[0, :, :2].tolist() == [[17, 39], [6, -5]]


def test_eq_12_fades_a_state_with_its_age():
    network = ranker()
    network.action_matrices.data = torch.eye(UNITS).repeat(6, 1)
    network.epsilon.data.fill_(-0.5)
    hours = torch.tensor([[0.0, 3, 15]])
    found = network.modified(torch.full((1, 3, UNITS), 8.0), torch.zeros(1, 3).long(), hours)
    assert found[0, :, 0].tolist() == [8, 4, 2]


@pytest.mark.parametrize(("epsilon", "projected"), [(0.25, 0), (-0.25, -0.25)])
def test_epsilon_is_projected_onto_its_constraint(epsilon, projected):
    network = ranker()
    network.epsilon.data.fill_(epsilon)
    network.project()
    assert network.epsilon.item() == projected


def literal_score(net, given, candidate):
    """One candidate and one step at a time, with every concatenation written out."""
    entities = net.describe(given["words"], given["categories"], given["vectors"])
    actions, hours = given["actions"][0], given["hours"][0]
    extras = torch.cat([torch.eye(6)[actions], (1 + hours).log()[:, None] / 10], 1)
    x = entities[given["steps"][0]] + net.action(extras)
    forwards = net.to_newer(x.flip(0))[0].flip(0)  # Eq. 8; steps are given newest first
    h = torch.cat([forwards, net.to_older(x)[0]], 1)  # Eq. 9, 10
    s0 = entities[given["candidates"][0, candidate]]

    attend = torch.cat([net.attend_step.weight, net.attend_query.weight], 1)
    energies = []
    for h_k, action, age in zip(h, actions, hours, strict=True):
        matrix = net.action_matrices.view(6, UNITS, UNITS)[action]
        modified = (matrix @ h_k) * (1 + age) ** net.epsilon  # Eq. 11, 12
        hidden = torch.sigmoid(attend @ torch.cat([modified, s0]) + net.attend_step.bias)
        energies.append(4 * net.attend(hidden))
    alpha = torch.cat(energies).softmax(0)  # Eq. 1
    s1 = net.recurrence((alpha[:, None] * h).sum(0), s0)  # Eq. 2, 3

    wide = given["wide"][0, candidate]
    fields = [
        s1,
        s0,
        net.from_aim(given["aim"][0]) * s0,
        net.user(given["user"][0]),
        net.wide_scaling(wide),
    ]
    fields.append(net.context_scaling(given["context"][0]))
    layers = (net.from_deep, net.from_user, net.wide, net.context)
    first = torch.cat([layer.weight for layer in layers], 1) @ torch.cat(fields) + net.wide.bias
    return net.head(first, given["prior"][0, candidate])  # Eq. 4


@pytest.mark.parametrize("actions", [0, 1, 12])
@torch.no_grad()
def test_the_factored_ranker_computes_the_papers_equations(actions):
    network, given = ranker(), example(actions, candidates=6)
    literal = torch.stack([literal_score(network, given, candidate) for candidate in range(6)])
    assert literal.std() > 0.01
    torch.testing.assert_close(network(**given)[0], literal, rtol=1e-4, atol=1e-4)


@torch.no_grad()
def test_padding_a_history_changes_no_score():
    network, given = ranker(), example(7, candidates=4)
    padded = given | {
        name: torch.nn.functional.pad(given[name], (0, 5), value=filler)
        for name, filler in (("steps", 3), ("actions", -1), ("hours", 0))
    }
    torch.testing.assert_close(network(**padded), network(**given), rtol=1e-4, atol=1e-4)


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    network, path = ranker(), tmp_path_factory.mktemp("onnx") / "ranker.onnx"
    export(network, example(3, 3), path)
    return network, Network(path)


@pytest.mark.parametrize("actions", [0, 1, 100])
@torch.no_grad()
def test_onnx_agrees_with_pytorch(exported, actions):
    network, onnx = exported
    given = example(actions, candidates=600, entities=700)
    found = onnx({k: (v if k in ENTITIES else v[0]).numpy() for k, v in given.items()})
    np.testing.assert_allclose(found, network(**given)[0].numpy(), rtol=1e-3, atol=1e-4)
