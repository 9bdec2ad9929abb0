"""Runs the Helm chart's containers as local processes, each with volumes of its own.

Only the bind address, the port and the volumes' paths are changed.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import yaml

from tests import parts, servers
from tests.service.shops import Service

CHART = Path(__file__).parents[2] / "helm"


def helm(*arguments, values):
    command = [servers.program("helm"), *arguments, CHART, "--values", "-"]
    return subprocess.run(command, input=json.dumps(values), capture_output=True, text=True)


def values_for(storage_url, data, **env):
    return {
        "images": {"serve": "maywant-serve", "train": "maywant-train"},
        "secretName": "shop",
        "storageUrl": storage_url,
        "env": env,
        "trainer": {"data": {"hostPath": {"path": str(data)}}},
    }


class Chart:
    def __init__(self, folder, values, secrets):
        rendered = helm("template", "shop", values=values)
        assert not rendered.returncode, rendered.stderr
        self.text, self._folder, self._secrets = rendered.stdout, folder, secrets
        self.objects = {it["kind"]: it["spec"] for it in yaml.safe_load_all(self.text) if it}

    def container(self, pod, name):
        """Its command and variables."""
        (container,) = pod["containers"]
        volumes = {it["name"]: it.get("hostPath", {}).get("path") for it in pod["volumes"]}
        mounts = {
            it["mountPath"]: volumes[it["name"]] or self._folder / name
            for it in container["volumeMounts"]
        }

        def local(text):
            for target, source in mounts.items():
                if Path(text).is_relative_to(target):
                    return str(source / Path(text).relative_to(target))
            return text.replace("0.0.0.0", "127.0.0.1")

        variables = dict(os.environ, PATH=f"{Path(sys.executable).parent}:{os.environ['PATH']}")
        for source in container["envFrom"]:
            variables |= self._secrets[source["secretRef"]["name"]]
        variables |= {it["name"]: local(it["value"]) for it in container["env"]}
        return [*map(local, container["command"])], variables

    def replica(self, name):
        return Replica(self.objects["Deployment"]["template"]["spec"], self, name)

    def train(self, name):
        pod = self.objects["CronJob"]["jobTemplate"]["spec"]["template"]["spec"]
        command, variables = self.container(pod, name)
        return subprocess.Popen(
            command, env=variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )


class Replica(Service):
    def __init__(self, pod, chart, name):
        command, variables = chart.container(pod, name)
        (container,), port = pod["containers"], parts.free_port()
        own = str(container["ports"][0]["containerPort"])
        self.command = [str(port) if word == own else word for word in command]
        self.url, self.home = f"http://127.0.0.1:{port}", Path(variables["MAYWANT_HOME"])
        self.home.parent.mkdir(exist_ok=True)
        self.log, self._variables = self.home.parent / "log", variables
        self._probes = [it["httpGet"]["path"] for k, it in container.items() if k.endswith("Probe")]

    def variables(self):
        return self._variables

    def is_up(self):
        return all(self.http.get(path).is_success for path in self._probes)
