"""Prints what serving needs: the dependencies and the `cluster` extra, without torch."""

import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
for requirement in project["dependencies"] + project["optional-dependencies"]["cluster"]:
    if not requirement.startswith("torch"):
        print(requirement)
