"""The ranker beside LightGBM and DIN, and a GraphSAGE step beside PyTorch Geometric. One core."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from scipy import sparse
from torch_geometric.nn import SAGEConv
from torch_rechub.basic.features import SequenceFeature, SparseFeature
from torch_rechub.models.ranking import DIN

from benchmarks.timing import in_turns, lightgbm_ranking, say
from maywant.models.core.runtime import Network
from maywant.models.core.tasks import ENTITIES
from maywant.models.networks.attention_gru import AttentionGRU
from maywant.models.networks.graphsage import Sparse
from maywant.offline.learning.export import export
from maywant.offline.learning.graphs import Learner
from maywant.offline.learning.jobs import GraphJob

CANDIDATES, ACTIONS, WIDE, CONTEXT = 600, 100, 48, 23
SHOPPERS, ITEMS, EDGES = 15_000, 12_000, 750_000


def our_ranker() -> Callable[[], object]:
    network, steps = AttentionGRU(WIDE, CONTEXT, 64), ACTIONS + 1
    entities = steps + CANDIDATES
    batch = {
        "words": torch.randint(2**30, (entities, 8), dtype=torch.int32),
        "categories": torch.randint(2**30, (entities, 3), dtype=torch.int32),
        "vectors": torch.randn(entities, 64),
        "steps": torch.arange(steps)[None],
        "actions": torch.randint(5, (1, steps)),
        "hours": torch.rand(1, steps),
        "user": torch.tensor([[7]]),
        "context": torch.rand(1, CONTEXT),
        "candidates": torch.arange(steps, entities)[None],
        "wide": torch.rand(1, CANDIDATES, WIDE),
        "prior": torch.rand(1, CANDIDATES),
    }
    network.wide_scaling.fit(batch["wide"][0])
    torch.nn.init.normal_(network.head.score.weight)
    with tempfile.TemporaryDirectory() as folder:
        export(network, batch, Path(folder) / "ranker.onnx")
        exported = Network(Path(folder) / "ranker.onnx")
    inputs = {k: (v if k in ENTITIES else v[0]).numpy() for k, v in batch.items()}
    return lambda: exported(inputs)


def din() -> Callable[[], object]:
    """With our embedding size, our layers, and the attention layer of its own default."""
    history = SequenceFeature("history", 10_000, 32, pooling="concat", shared_with="item")
    user, item = SparseFeature("user", 1_000, 32), SparseFeature("item", 10_000, 32)
    model = DIN([user], [history], [item], {"dims": [64, 32]}, {"dims": [36]}).eval()
    inputs = {
        "user": torch.zeros(CANDIDATES, dtype=torch.long),
        "item": torch.arange(CANDIDATES),
        "history": torch.randint(10_000, (1, ACTIONS)).expand(CANDIDATES, -1),
    }
    return torch.inference_mode()(lambda: model(inputs))


def graph_job() -> GraphJob:
    random = np.random.default_rng(0)
    cells = (random.integers(SHOPPERS, size=EDGES), (random.random(EDGES) ** 2 * ITEMS).astype(int))
    edges = sparse.csr_array((np.ones(EDGES, np.float32), cells))
    table = random.standard_normal((ITEMS, 32), np.float32)
    return GraphJob(
        {}, False, False, 0, edges, None, sparse.eye_array(ITEMS, format="csr"), table, 0
    )


def geometric_step(job: GraphJob) -> Callable[[], object]:
    """The same two layers a side, on CSR adjacency (its fastest), with our loss and optimiser."""
    ours, cpu = Learner(job), torch.device("cpu")
    to_left, to_right = (Sparse(m, cpu).forwards for m in (job.edges, job.edges.T.tocsr()))
    layers = torch.nn.ModuleList(SAGEConv((32, 32), 32, bias=False) for _ in range(4))
    shoppers = torch.randn(SHOPPERS, 32, requires_grad=True)
    optimizer = torch.optim.Adam([shoppers, ours.table, *layers.parameters()], fused=True)
    activation, normalize = torch.nn.functional.softsign, torch.nn.functional.normalize

    def step() -> None:
        left, right = shoppers, ours.table
        for of_left, of_right in (layers[:2], layers[2:]):
            left, right = (
                left + activation(of_left((right, left), to_left)),
                right + activation(of_right((left, right), to_right)),
            )
        optimizer.zero_grad()
        ours.loss(job.edges, normalize(left), normalize(right)).backward()
        optimizer.step()

    return step


def main() -> None:
    job = graph_job()
    steps = {"ours": Learner(job).step, "peer": geometric_step(job)}
    torch.set_num_threads(1)
    print("Networks, random weights")
    rankers = {"ours": our_ranker(), "LightGBM": lightgbm_ranking(), "DIN": din()}
    ours, boosted, deep = map(np.median, in_turns(rankers, 100).values())
    say("ranker, 600 candidates x 100 actions", f"{ours:.2f} ms")
    say("  as a share of LightGBM", f"{ours / boosted:.2f} ({boosted:.2f} ms)")
    say("  times faster than torch-rechub's DIN", f"{deep / ours:.0f} ({deep:.1f} ms)")
    ours, peer = map(np.median, in_turns(steps, 20).values())
    say("GraphSAGE step, 750,000 edges", f"{ours:.0f} ms")
    say("  times faster than PyTorch Geometric", f"{peer / ours:.1f} ({peer:.0f} ms)")


if __name__ == "__main__":
    main()
