"""packaging/kubernetes on a real node, set up by the commands in docs/kubernetes.md."""

import json
import os
import re
import shutil
import subprocess

from cluster import NODE
from support.common import ROOT, eventually, flatten, run
from support.keys import SECRET
from support.origins import Authority, HttpOrigin
from support.resolver import Resolver
from support.serve import write_policy

GATEWAY = ["-l", "app.kubernetes.io/name=weir"]
# One line for each request: its status, or 000 where the connection failed.
LOAD = """n=0; while [ ! -e /tmp/stop ] && [ $((n += 1)) -le 5000 ]; do
curl -s -m 2 -o /dev/null -w '%{http_code}\\n' https://ok.test/load; done; rm /tmp/stop"""


def commands_in(page, start):
    return re.search(f"```sh\n({start}.*?)```", (ROOT / "docs" / page).read_text(), re.S)[1]


class Deployment:
    def __init__(self, cluster, folder):
        self.cluster, self.folder = cluster, folder
        authority = Authority(folder)
        tls = authority.certify("ok.test", "new.test", "metered.test").server()
        self.origin = HttpOrigin(tls=tls, address=NODE, port=443)
        self.resolver = Resolver(NODE)
        self.manifests = folder / "packaging/kubernetes"
        shutil.copytree(ROOT / "packaging/kubernetes", self.manifests)
        self._point_at_the_origin(authority)
        self.write_policy()
        self.shell(commands_in("kubernetes.md", "kubectl create namespace weir"))

    def _point_at_the_origin(self, authority):
        shutil.copy(authority.path, self.manifests / "gateway/roots.pem")
        flags = [f"--resolver={self.resolver.endpoint}", "--upstream-ca=/etc/weir/roots.pem"]
        place = "/spec/template/spec/containers/0/args/-"
        patch = json.dumps([{"op": "add", "path": place, "value": flag} for flag in flags])
        gateway = self.manifests / "gateway/kustomization.yaml"
        patches = json.dumps([{"target": {"kind": "Deployment"}, "patch": patch}])
        text = gateway.read_text().replace("[policy.yaml]", "[policy.yaml, roots.pem]")
        gateway.write_text(f"{text}patches: {patches}\n")
        for name in ("agent", "fleet-agent"):
            self.edit(f"{name}/kustomization.yaml", 'python, newTag: "3.12"', "agent, newTag: test")

    def edit(self, name, old, new):
        text = (self.manifests / name).read_text()
        assert old in text
        (self.manifests / name).write_text(text.replace(old, new))

    def shell(self, script):
        variables = {"KUBECONFIG": self.cluster.config, "ANTHROPIC_API_KEY": SECRET}
        variables = {**os.environ, **variables, "HOME": self.folder}
        run("bash", "-ec", script, cwd=self.folder, env=variables, check=True, timeout=300)

    def write_policy(self, *more):
        secret = {"name": "ANTHROPIC_API_KEY", "hosts": ["ok.test"]}
        secret["from"] = "file:/etc/weir-secrets/ANTHROPIC_API_KEY"
        allow = ["ok.test", {"host": "metered.test", "upload_budget": "25kB"}, *more]
        file = self.manifests / "gateway/policy.yaml"
        write_policy(file, allow, private_networks=[NODE], secrets=[secret])

    def inside(self, *command):
        return self.cluster.try_kubectl("exec", "agent", "-c", "agent", "--", *command)

    def curl(self, *arguments):
        return self.inside("curl", "-sS", "-m", "10", *arguments)

    def replicas(self):
        """The names of the two, once both are ready and no other is left."""

        def both():
            pods = json.loads(self.cluster.kubectl("get", "pods", *GATEWAY, "-o", "json"))["items"]
            is_ready = [
                each["ready"] and "deletionTimestamp" not in pod["metadata"]
                for pod in pods
                for each in pod["status"].get("containerStatuses", [{"ready": False}])
            ]
            return is_ready == [True, True] and [pod["metadata"]["name"] for pod in pods]

        return eventually(both, 120)

    def records(self, replica):
        lines = self.cluster.kubectl("logs", replica).splitlines()
        return [flatten(json.loads(line)) for line in lines if line.startswith("{")]

    def kill(self, pod):
        """With SIGKILL, and waits until its container has been started again."""
        place = "jsonpath={.status.containerStatuses[0].containerID}"
        identity = self.cluster.kubectl("get", "pod", pod, "-o", place)
        container = identity.split("//")[1]
        run("ctr", "--namespace=k8s.io", "tasks", "kill", "--signal=KILL", container, check=True)
        eventually(lambda: self.cluster.kubectl("get", "pod", pod, "-o", place) != identity, 90)

    def serving(self):
        """The replica that the agent is kept on."""
        path = f"/{os.urandom(8).hex()}"
        assert self.curl(f"https://ok.test{path}").stdout == "hello"
        return eventually(
            lambda: [
                replica
                for replica in self.replicas()
                if any(record.get("url.path") == path for record in self.records(replica))
            ]
        )[0]

    def under_load(self, disturb):
        """The statuses that the agent saw, from before the disturbance until well after."""
        command = ["kubectl", f"--kubeconfig={self.cluster.config}", "--cache-dir=", "-n", "weir"]
        command += ["exec", "agent", "-c", "agent", "--", "sh", "-c", LOAD]
        self.origin.forget()
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as load:
            eventually(lambda: len(self.origin.heads) >= 20, 60)
            disturb()
            self.replicas()
            so_far = len(self.origin.heads)
            eventually(lambda: len(self.origin.heads) >= so_far + 20, 60)
            self.inside("touch", "/tmp/stop")
            statuses = load.communicate(timeout=60)[0].split()
        print(f"{len(statuses)} requests, of which {len(statuses) - statuses.count('200')} failed")
        return statuses
