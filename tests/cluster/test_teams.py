"""The same gateway, moved on to a policy for each team, sidecars and the ledger."""

import base64
import json
import threading
from pathlib import Path

import pytest

from cluster import NODE
from deployment import commands_in
from support.common import eventually, run
from support.keys import SECRET
from support.origins import Sink, TcpOrigin, echo
from support.serve import write_policy

RAW_PORT = 7000
BUDGET = 400_000


class Teams:
    def __init__(self, weir):
        self.weir, self.cluster = weir, weir.cluster
        self._write_policies()
        weir.shell(commands_in("kubernetes.md", "kubectl apply -k packaging/kubernetes/fleet"))
        for team in ("team-a", "team-b", "team-c"):
            script = commands_in("kubernetes.md", "kubectl create namespace team-a")
            weir.shell(script.replace("team-a", team))
        weir.replicas()

    def _write_policies(self):
        folder, private = self.weir.manifests / "fleet", {"private_networks": [NODE]}
        secret = {"name": "ANTHROPIC_API_KEY", "hosts": ["ok.test"]}
        secret["from"] = "file:/etc/weir-secrets/ANTHROPIC_API_KEY"
        allow = ["ok.test", {"host": "metered.test", "upload_budget": f"{BUDGET}B"}]
        allow.append({"host": f"raw.test:{RAW_PORT}", "protocol": "tcp"})
        write_policy(folder / "team-a.yaml", allow, secrets=[secret], **private)
        write_policy(folder / "team-b.yaml", ["ok.test", "new.test"], **private)
        with (folder / "clients.yaml").open("a") as clients:
            clients.write("  - {name: b, service_account: team-b/agent, policy: team-b.yaml}\n")
        self.weir.edit("fleet/kustomization.yaml", "a.yaml]", "a.yaml, team-b.yaml, roots.pem]")
        (folder / "roots.pem").write_text((folder.parent / "gateway/roots.pem").read_text())

    def add_ledger(self):
        """This cluster has no DNS and no storage of its own."""
        (data := Path("/var/lib/ledger")).mkdir()
        data.chmod(0o777)
        volume = {"capacity": {"storage": "2Gi"}, "accessModes": ["ReadWriteOnce"]}
        volume["hostPath"] = {"path": str(data)}
        named = {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "ledger"}}
        self.cluster.kubectl("apply", "-f", "-", input=json.dumps(named | {"spec": volume}))
        ports = "  ports:\n    - {name: redis, port"
        self.weir.edit("ledger/redis.yaml", ports, "  clusterIP: 10.96.0.9\n" + ports)
        alias = {"op": "add", "path": "/spec/template/spec/hostAliases"}
        alias["value"] = [{"ip": "10.96.0.9", "hostnames": ["weir-ledger"]}]
        start = "      - op: add\n        path: /spec/template/spec/volumes/-"
        self.weir.edit("ledger/kustomization.yaml", start, f"      - {json.dumps(alias)}\n{start}")
        self.weir.shell(commands_in("kubernetes.md", "openssl req"))
        # So that both replicas spend at once.
        self.cluster.kubectl(
            "patch", "service", "weir", "-p", '{"spec":{"sessionAffinity":"None"}}'
        )
        self.weir.replicas()

    def inside(self, team, *command, container="agent"):
        return self.cluster.try_kubectl(
            "-n", team, "exec", "agent", "-c", container, "--", *command
        )

    def curl(self, team, *arguments):
        return self.inside(team, "curl", "-sS", "-m", "10", *arguments)

    def pod(self, team):
        return json.loads(self.cluster.kubectl("-n", team, "get", "pod", "agent", "-o", "json"))

    def records(self, wanted):
        def find():
            found = [each for name in self.weir.replicas() for each in self.weir.records(name)]
            return [each for each in found if wanted.items() <= each.items()]

        return eventually(find)

    def log_in_with(self, token):
        """The status of a request from the node, which has no sidecar."""
        address = self.cluster.kubectl("get", "service", "weir", "-o", "jsonpath={.spec.clusterIP}")
        run("ip", "route", "replace", address, "dev", "node", check=True)
        flags = ["--proxy", "https://weir.weir.svc:3128", "--proxy-user", f":{token}"]
        flags += ["--resolve", f"weir.weir.svc:3128:{address}"]
        flags += ["--proxy-cacert", self.weir.folder / "ca.pem", "-k", "-o", "/dev/null"]
        return run("curl", "-s", *flags, "-w", "%{http_connect}", "https://ok.test/").stdout


@pytest.fixture(scope="module")
def started(weir):
    return Teams(weir)


@pytest.fixture
def teams(started):
    started.weir.origin.forget()
    started.weir.resolver.queries.clear()
    return started


def test_two_accounts_have_their_own_policies_with_no_proxy_variable(teams):
    assert "proxy" not in teams.inside("team-a", "env").stdout.lower()
    key = ["-H", "x-api-key: weir-placeholder-ANTHROPIC_API_KEY"]
    assert teams.curl("team-a", *key, "https://ok.test/a").stdout == "hello"
    assert teams.curl("team-b", *key, "https://ok.test/b").stdout == "hello"
    assert "Could not resolve" in teams.curl("team-a", "https://new.test/refused").stderr
    assert teams.curl("team-b", "https://new.test/b").stdout == "hello"
    heads = teams.weir.origin.heads
    assert [(head.target, head.fields.get("x-api-key") == SECRET) for head in heads] == [
        ("/a", True),
        ("/b", False),
        ("/b", False),
    ]
    (record,) = teams.records({"url.path": "/a"})
    assert {name: value for name, value in record.items() if name.startswith("orch")} == {
        "orchestrator.type": "kubernetes",
        "orchestrator.namespace": "team-a",
        "orchestrator.resource.type": "pod",
        "orchestrator.resource.name": "agent",
        "orchestrator.resource.id": teams.pod("team-a")["metadata"]["uid"],
        "orchestrator.resource.annotation": ["kubernetes.io/service-account.name:agent"],
    }
    refused = {"dns.question.name": "new.test", "event.reason": "host_not_allowed"}
    assert {each["weir.client"] for each in teams.records(refused)} == {"team-a"}


def test_any_tcp_and_dns_is_carried_and_nothing_else_leaves(teams):
    raw, sink = TcpOrigin(echo, NODE, RAW_PORT), Sink(address=NODE)
    said = teams.inside("team-a", "python3", "/probe.py", "raw.test", RAW_PORT, "word").stdout
    assert (json.loads(said)["tcp"], raw.connections) == ("answered", 1)
    for address, port in ((NODE, sink.port), ("10.96.0.1", 443)):
        said = teams.inside("team-a", "python3", "/probe.py", address, port, "confined").stdout
        assert "answered" not in said
        teams.records({"destination.ip": address, "event.reason": "host_not_allowed"})
    assert sink.connections == 0
    for way in ("+tcp", "+notcp"):
        dig = teams.inside("team-a", "dig", "+short", way, f"@{NODE}", "ok.test").stdout
        assert dig.startswith("198.18.")


def test_the_agent_has_no_token_and_cannot_call_the_gateway_itself(teams):
    find = "cat /run/weir/token /run/secrets/*/*/token /proc/*/root/run/weir/token"
    assert teams.inside("team-a", "sh", "-c", find).stdout == ""
    address = teams.cluster.kubectl("get", "service", "weir", "-o", "jsonpath={.spec.clusterIP}")
    direct = teams.curl("team-a", "-k", f"https://{address}:3128/")
    assert "unknown_client" not in direct.stdout
    teams.records({"destination.port": 3128, "weir.client": "team-a"})


def test_only_a_listed_accounts_token_for_weir_is_taken(teams):
    def token(team, *flags):
        return teams.cluster.kubectl("-n", team, "create", "token", "agent", *flags).strip()

    good = token("team-a", "--audience=weir")
    head, claims, signature = token("team-c", "--audience=weir").split(".")
    forged = base64.urlsafe_b64decode(claims + "==").replace(b"team-c", b"team-a")
    forged = f"{head}.{base64.urlsafe_b64encode(forged).decode().rstrip('=')}.{signature}"
    assert [teams.log_in_with(each) for each in (token("team-a"), forged)] == ["407"] * 2
    assert teams.curl("team-c", "https://ok.test/").returncode != 0
    assert "unknown_client" in teams.cluster.kubectl(
        "-n", "team-c", "logs", "agent", "-c", "sidecar"
    )
    assert teams.weir.origin.heads == []
    assert teams.log_in_with(good) == "200"
    for replica in teams.weir.replicas():
        assert good.split(".")[2] not in teams.cluster.kubectl("logs", replica)


def test_one_budget_holds_while_replicas_and_the_ledger_are_killed(teams):
    teams.add_ledger()
    origin, may_end = teams.weir.origin, threading.Event()
    upload = ["-d", "a" * 2000, "https://metered.test/"]

    def sent():
        return sum(len(request.body) for request in origin.requests)

    def keep_uploading():
        for _ in range(1000):
            if may_end.wait(1):
                return
            teams.curl("team-a", *upload)

    eventually(lambda: teams.curl("team-a", *upload).stdout == "hello", 90)
    (load := threading.Thread(target=keep_uploading)).start()
    for pod in (*teams.weir.replicas(), "weir-ledger-0"):
        teams.weir.kill(pod)
        so_far = sent()
        eventually(lambda so_far=so_far: sent() > so_far, 90)
    may_end.set()
    load.join()
    teams.weir.replicas()
    flood = f"for i in $(seq 300); do curl -s -m 5 {' '.join(upload)}; done"
    assert "upload_budget" in teams.inside("team-a", "sh", "-c", flood).stdout
    print(f"{sent()} bytes of bodies left, under a budget of {BUDGET}")
    assert BUDGET / 2 < sent() <= BUDGET
    refusing = {"event.reason": "over_budget", "http.response.status_code": 403}
    for replica in teams.weir.replicas():
        assert any(refusing.items() <= each.items() for each in teams.weir.records(replica))


def test_a_new_pod_at_an_old_address_inherits_nothing(teams):
    old = teams.pod("team-a")
    upload = ["-d", "a" * 100_000, "https://metered.test/"]
    eventually(lambda: "over_budget" in teams.curl("team-a", *upload).stdout, 60)
    teams.cluster.kubectl("-n", "team-a", "delete", "pod", "agent", "--grace-period=1")
    before, _, last = old["status"]["podIP"].rpartition(".")
    Path("/var/lib/cni/networks/pods/last_reserved_ip.0").write_text(f"{before}.{int(last) - 1}")
    teams.weir.shell(
        "kubectl -n team-a apply -k packaging/kubernetes/fleet-agent\n"
        "kubectl -n team-a wait --for=condition=Ready pod agent --timeout=2m"
    )
    new = teams.pod("team-a")
    assert new["status"]["podIP"] == old["status"]["podIP"]
    assert teams.curl("team-a", *upload).stdout == "hello"
    teams.records({"orchestrator.resource.id": new["metadata"]["uid"], "event.action": "http"})
