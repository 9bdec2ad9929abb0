import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress

import numpy as np
import psutil
import pytest
from safetensors.numpy import load_file, save_file
from scipy.special import expit

from maywant.models.core.runtime import Network
from maywant.offline.learning.fitting import fit
from maywant.offline.learning.jobs import FitJob
from maywant.offline.learning.launch import fit_in_processes


def clicks(path, count, seed, shift=0.0):
    """Conversions whose true probability is known. The prior says nothing."""
    random = np.random.default_rng(seed)
    wide = random.standard_normal((count, 1, 4), np.float32)
    wide[..., 0] = -2
    truth = expit(-2 + shift + 1.5 * wide[..., 1])
    labels = (random.random(truth.shape) < truth).astype(np.float32)
    save_file(
        {
            "wide": wide,
            "prior": wide[..., 0].copy(),
            "context": np.zeros((count, 2), "f4"),
            "labels": labels,
        },
        path,
    )
    return path


def predictions(job):
    later = load_file(job.calibration[0])
    network = Network(job.output / "cvr.onnx")
    inputs = {
        "wide": later["wide"][:, 0],
        "prior": later["prior"][:, 0],
        "context": later["context"][0],
    }
    return expit(network(inputs)), later["labels"][:, 0]


def log_loss(job):
    chances, labels = predictions(job)
    return -np.log(np.where(labels, chances, 1 - chances)).mean()


def listening_children():
    found = set()
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            found |= {it.laddr.ip for it in child.net_connections() if it.status == "LISTEN"}
    return found


@pytest.fixture
def job(tmp_path):
    training = clicks(tmp_path / "training", 8_000, 0)
    later = clicks(tmp_path / "later", 6_000, 1, shift=0.7)
    files = {
        "training": [training],
        "validation": [clicks(tmp_path / "stopping", 2_000, 2)],
        "calibration": [later],
    }
    return FitJob(task="cvr", output=tmp_path / "a", seed=0, **files)


def test_scores_are_calibrated_on_the_later_data(job):
    fit(job)
    chances, labels = predictions(job)
    assert chances.mean() == pytest.approx(labels.mean(), rel=0.03)
    assert labels[chances > 0.5].mean() > 3 * labels[chances < 0.2].mean()


def test_two_processes_learn_as_well_as_one_and_listen_on_loopback_alone(job, tmp_path):
    fit(job)
    shared = job.model_copy(update={"output": tmp_path / "b"})
    addresses = set()
    with ThreadPoolExecutor(1) as thread:
        fitting = thread.submit(fit_in_processes, shared, 2)
        while not wait([fitting], timeout=0.02).done:
            addresses |= listening_children()
        fitting.result()
    assert addresses == {"127.0.0.1"}
    assert log_loss(shared) == pytest.approx(log_loss(job), abs=0.005)
    assert log_loss(shared) < 0.5  # a constant scores 0.59


def test_the_ranker_learns_a_pattern_that_only_the_sequence_shows(tmp_path):
    """The right query follows from the purchased item, wherever that is among the clicks."""
    random = np.random.default_rng(0)

    def examples(path, count):
        steps, actions = random.integers(6, size=(count, 4)), np.zeros((count, 4), int)
        bought = random.integers(1, 4, size=count)
        actions[:, 0], actions[np.arange(count), bought] = 5, 3
        arrays = {
            "words": np.arange(1, 13, dtype=np.int32)[:, None].repeat(8, 1),
            "categories": np.zeros((12, 3), np.int32),
            "vectors": np.tile(np.eye(6, dtype=np.float32), (2, 1)) * 3,
            "steps": steps,
            "actions": actions,
            "hours": np.ones((count, 4), np.float32),
            "user": np.zeros((count, 1), int),
            "context": np.zeros((count, 2), np.float32),
            "candidates": np.tile(np.arange(6, 12), (count, 1)),
            "wide": np.zeros((count, 6, 2), np.float32),
            "prior": np.zeros((count, 6), np.float32),
            "aim": np.zeros((count, 64), np.float32),
            "labels": np.eye(6, dtype=np.float32)[(steps[np.arange(count), bought] + 1) % 6],
            "offset": np.zeros((count, 6), np.float32),
        }
        save_file(arrays, path)
        return arrays

    examples(tmp_path / "training", 5_000)
    later = examples(tmp_path / "later", 200)
    paths = {"training": [tmp_path / "training"], "validation": [tmp_path / "later"]}
    fit(FitJob(task="suggest", output=tmp_path, seed=0, **paths))
    network = Network(tmp_path / "suggest.onnx")
    chosen = [
        network({k: v if len(v) == 12 else v[row] for k, v in later.items()}).argmax()
        for row in range(200)
    ]
    # Chance is 1/6, and guessing from any one of the three items 4/9.
    assert (chosen == later["labels"].argmax(1)).mean() > 0.8


def test_importing_the_trainer_loads_no_torch_and_the_networks_no_faiss():
    for module, other in (
        ("maywant.offline.training.trainer", "torch"),
        ("maywant.offline.learning.fitting", "faiss"),
    ):
        check = f"import sys, {module}; sys.exit({other!r} in sys.modules)"
        assert subprocess.run([sys.executable, "-c", check]).returncode == 0, module


@pytest.mark.parametrize("seed", range(3))
def test_a_fine_tune_on_a_few_clicks_does_no_harm(job, tmp_path, seed):
    fit(job)
    few = {
        "training": [clicks(tmp_path / "day", 150, 10 + seed)],
        "validation": [clicks(tmp_path / "stopping", 25, 20 + seed)],
        "start_from": job.output / "cvr.safetensors",
        "output": tmp_path / "tuned",
    }
    fit(tuned := job.model_copy(update=few))
    assert log_loss(tuned) < log_loss(job) + 0.002
