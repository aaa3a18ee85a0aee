"""The gateway with one policy for all, and an agent that uses the proxy variables."""

import json
import socket

from cluster import NODE
from support.common import WEIR, eventually
from support.keys import SECRET
from support.origins import Sink


def test_a_fetch_a_refusal_and_their_records(weir):
    key = "x-api-key: weir-placeholder-ANTHROPIC_API_KEY"
    assert weir.curl("-H", key, "https://ok.test/yes").stdout == "hello"
    assert "403" in weir.curl("https://new.test/no").stderr
    assert "host_not_allowed" in weir.curl("http://new.test/no").stdout
    assert weir.origin.targets == ["/yes"]
    assert weir.origin.heads[0].fields["x-api-key"] == SECRET
    assert set(weir.resolver.asked) == {"ok.test"}

    address = weir.cluster.kubectl("get", "pod", "agent", "-o", "jsonpath={.status.podIP}")
    replica = weir.serving()
    own = [record for record in weir.records(replica) if record.get("source.ip") == address]
    assert sum(record.get("url.path") == "/yes" for record in own) == 1
    assert sum(record.get("event.reason") == "host_not_allowed" for record in own) == 2
    verify = f"{WEIR} logs verify --log - --key keys/seal.key"
    weir.shell(f"kubectl -n weir logs {replica} | grep '^{{' | {verify}")


def test_the_agent_has_no_other_way_out(weir):
    tcp = Sink(address=NODE)
    udp = socket.socket(type=socket.SOCK_DGRAM)
    udp.bind((NODE, tcp.port))
    udp.settimeout(15)
    probe = ["python3", "/probe.py", NODE, tcp.port]
    assert set(json.loads(weir.inside(*probe, "confined").stdout).values()) == {"failed"}
    api = json.loads(weir.inside(*probe[:2], "10.96.0.1", 443, "confined").stdout)
    assert set(api.values()) == {"failed"}

    weir.cluster.kubectl(
        "run", "open", "--image=agent:test", "--restart=Never", "--", *probe, "open"
    )
    eventually(lambda: tcp.received, 60)
    assert (tcp.received[:4], udp.recv(100)) == (b"open", b"open")
    assert b"confined" not in tcp.received


def test_confine_leaves_a_node_alone(weir):
    pod = json.loads(weir.cluster.kubectl("get", "pod", "agent", "-o", "json"))
    confine = pod["spec"]["initContainers"][0]
    spec = {"hostNetwork": True, "restartPolicy": "Never", "containers": [confine]}
    on_host = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "on-host"}, "spec": spec}
    weir.cluster.kubectl("apply", "-f", "-", input=json.dumps(on_host))
    eventually(lambda: "could cut" in weir.cluster.try_kubectl("logs", "on-host").stdout, 60)


def test_a_changed_config_map_reloads_every_replica(weir):
    before = weir.replicas()
    weir.write_policy("new.test")
    weir.shell("kubectl apply -k packaging/kubernetes/gateway")
    for replica in before:
        eventually(lambda name=replica: "reloaded" in weir.cluster.kubectl("logs", name), 120)
    assert weir.curl("https://new.test/").stdout == "hello"
    assert weir.replicas() == before


def test_a_budget_does_not_multiply_with_the_replicas(weir):
    weir.origin.forget()
    upload = ["-d", "a" * 10_000, "https://metered.test/"]
    answers = [weir.curl(*upload).stdout for _ in range(12)]
    assert answers[:2] == ["hello"] * 2
    assert all("over_budget" in answer for answer in answers[2:])
    assert len(weir.origin.heads) == 2


def evict(weir, replica):
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": replica}}
    path = f"/api/v1/namespaces/weir/pods/{replica}/eviction"
    return weir.cluster.try_kubectl("create", "--raw", path, "-f", "-", input=json.dumps(eviction))


def test_an_eviction_under_load_fails_no_request_and_a_second_must_wait(weir):
    serving = weir.serving()
    (other,) = set(weir.replicas()) - {serving}

    def disturb():
        assert evict(weir, serving).returncode == 0
        assert "disruption budget" in evict(weir, other).stderr

    statuses = weir.under_load(disturb)
    assert set(statuses) == {"200"}
    assert len(weir.origin.heads) == len(statuses)


def test_a_replica_killed_under_load_costs_requests_only_until_it_is_missed(weir):
    serving = weir.serving()
    statuses = weir.under_load(lambda: weir.kill(serving))
    assert set(statuses) <= {"200", "000"}
    assert statuses[-20:] == ["200"] * 20
