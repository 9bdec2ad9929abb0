"""A stranger's installs: into a bare environment, and then used outside the checkout."""

import os
import subprocess
import sys
import tomllib
import zipfile

import pytest

from tests.deployment import printed
from tests.deployment.demo import Demo
from tests.deployment.stack import ROOT

pytestmark = pytest.mark.slow

LINKED = ["models", "offline", "service"]
BARE = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, env=BARE, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT, cwd=folder)
    [path] = folder.glob("*.whl")
    return path


def test_the_wheel_holds_every_file_under_one_name(wheel):
    files = run("git", "ls-files", "maywant", *LINKED, cwd=ROOT).splitlines()
    tracked = {name.removeprefix("maywant/") for name in files}.difference(LINKED)
    assert {".lua", ".toml", ".js", ".css"} <= {os.path.splitext(name)[1] for name in tracked}
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert packed == {f"maywant/{name}" for name in tracked}


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_runs_the_demo_and_trains(source, wheel, tmp_path):
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    pip, maywant = (tmp_path / "venv" / "bin" / name for name in ("pip", "maywant"))
    requirement = wheel if source == "wheel" else f"git+{ROOT.as_uri()}"
    run(pip, "install", "--no-compile", "-c", ROOT / "constraints.txt", requirement, cwd=tmp_path)

    for name in LINKED:  # as a shop's backend may have
        (tmp_path / f"{name}.py").write_text("raise SystemExit('the shop has its own')")
    run(pip.with_name("python"), "-c", "from maywant.client import Client, Rule", cwd=tmp_path)
    (temporary := tmp_path / "tmp").mkdir()
    with Demo(tmp_path, program=[maywant], environment=BARE | {"TMPDIR": str(temporary)}) as demo:
        printed.check_all_works(demo.output)
        assert any(temporary.glob("maywant-*"))
        demo.press_ctrl_c()
        demo.check_has_ended()
    assert not any(temporary.glob("maywant-*"))

    run(maywant, "simulate", "exports", "--events", "5000", cwd=tmp_path)
    assert "is active" in run(maywant, "train", "exports", cwd=tmp_path)


def test_the_oldest_allowed_versions_run_the_demo(wheel, tmp_path):
    required = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    floors = [name.replace(">=", "==") for name in required]
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    pip, maywant = (tmp_path / "venv" / "bin" / name for name in ("pip", "maywant"))
    run(pip, "install", "--no-compile", wheel, *floors, cwd=tmp_path)
    with Demo(tmp_path, program=[maywant], environment=BARE) as demo:
        printed.check_all_works(demo.output)
        demo.press_ctrl_c()
        demo.check_has_ended()
