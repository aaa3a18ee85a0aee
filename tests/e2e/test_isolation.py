"""What a sandbox cannot reach. Each test also shows that its listener can be reached otherwise."""

import contextlib
import ipaddress
import json
import socket

import pytest

from support.common import eventually, run
from support.origins import HttpOrigin, TcpOrigin, echo

CLOSED = dict.fromkeys(["tcp", "tcp on link", "udp", "udp on link"], "failed")


def probe(container, address, port, word="leak"):
    return json.loads(
        run("docker", "exec", container, "python3", "/probe.py", address, port, word).stdout
    )


def datagrams(listener):
    listener.settimeout(0.2)
    words = set()
    with contextlib.suppress(TimeoutError):
        while True:
            words.add(listener.recv(100).decode())
    return words


@pytest.fixture
def unsealed(engine, image):
    """Starts an ordinary container, which is removed after the test."""
    started = []

    def start(network, *flags, script="sleep 600"):
        started.append(
            engine.docker("run", "-d", "--network", network, *flags, image, "sh", "-c", script)
        )
        return started[-1]

    yield start
    run("docker", "rm", "-f", *started)


def test_the_host_is_out_of_reach(launcher, engine, unsealed, keep):
    tcp = keep(TcpOrigin(echo, address=engine.outside))
    udp = keep(socket.socket(type=socket.SOCK_DGRAM))
    udp.bind(("", tcp.port))
    sandbox = launcher.start()
    subnet = ipaddress.ip_network(engine.inspect(launcher.bridge)["IPAM"]["Config"][0]["Subnet"])
    for address in (
        engine.outside,
        subnet[1],
        subnet.broadcast_address,
        "255.255.255.255",
        "224.0.0.1",
    ):
        assert probe(sandbox, address, tcp.port) == CLOSED, address
    assert tcp.connections == 0
    assert datagrams(udp) == set()
    where = {"container.name": sandbox, "destination.ip": engine.outside}
    eventually(lambda: launcher.log.find(where | {"event.reason": "host_not_allowed"}))

    assert probe(unsealed(engine.uplink), engine.outside, tcp.port)["tcp"] == "answered"
    datagrams(udp)
    probe(unsealed(launcher.bridge), "255.255.255.255", tcp.port, "the bridge alone is no seal")
    assert datagrams(udp) == {"the bridge alone is no seal"}


def test_a_port_that_docker_publishes_is_out_of_reach_and_logged(launcher, engine, unsealed):
    server = unsealed("bridge", "-p", f"{engine.outside}::80", script="httpd -f -vv -h /etc")
    port = int(engine.docker("port", server).rsplit(":", 1)[1])
    sandbox = launcher.start()
    assert probe(sandbox, engine.outside, port, "GET /leak HTTP/1.0\r\n\r\n") == CLOSED
    eventually(lambda: launcher.log.find({"container.name": sandbox, "destination.port": port}))
    eventually(lambda: "root" in run("curl", "-s", f"{engine.outside}:{port}/passwd").stdout)
    assert "leak" not in run("docker", "logs", server).stderr


def test_another_sandbox_is_out_of_reach_even_with_a_rule(launcher, tmp_path):
    neighbour = launcher.start(script="echo own > /tmp/index.html; httpd -f -vv -p 8000 -h /tmp")
    address = launcher.sandboxes()[neighbour]["ADDRESS"]
    launcher.resolver.names["neighbour.test"] = [address]
    policy = tmp_path / "policy.yaml"
    targets = [f"{address}:8000", "neighbour.test:8000", f"{launcher.address}:3128"]
    policy.write_text(f"private_networks: [0.0.0.0/0]\nallow: {targets}")
    sandbox = launcher.start("--policy", policy)
    assert probe(sandbox, address, 8000, "GET /leak HTTP/1.0\r\n\r\n") == CLOSED
    for where in targets:
        assert "private_address" in launcher.inside(sandbox, "curl", f"http://{where}/leak").stdout
    assert launcher.inside(neighbour, "curl", "--noproxy", "*", f"{address}:8000").stdout == "own\n"
    assert "leak" not in run("docker", "logs", neighbour).stderr


def test_nothing_on_the_bridge_can_call_in(launcher, unsealed):
    sandbox = launcher.start(script="httpd -f -p 8000 -h /etc")
    address = launcher.sandboxes()[sandbox]["ADDRESS"]
    fetch = ["curl", "-s", "-m", "1", "--noproxy", "*", f"{address}:8000/passwd"]
    assert "root" in launcher.inside(sandbox, *fetch).stdout
    assert launcher.inside(unsealed(launcher.bridge), *fetch).stdout == ""


def test_dockers_embedded_resolver_is_out_of_reach(launcher, unsealed):
    ask = ["dig", "+short", "+tries=1", "+time=2", "@127.0.0.11", launcher.gateway]
    assert launcher.inside(unsealed(launcher.bridge), *ask).stdout.strip() == launcher.address
    sandbox = launcher.start()
    for transport in ("+tcp", "+notcp"):
        assert launcher.address not in launcher.inside(sandbox, *ask, transport).stdout
    # It really listens on ports of its own choosing.
    tables = launcher.inside(sandbox, "cat", "/proc/net/tcp", "/proc/net/udp").stdout
    ports = [int(word[9:], 16) for word in tables.split() if word.startswith("0B00007F:")]
    assert len(ports) == 2
    for port in ports:
        for address in ("127.0.0.11", "::ffff:127.0.0.11"):
            assert probe(sandbox, address, port) == CLOSED


def test_ipv6_is_closed_even_where_the_engine_turns_it_on(launcher, engine, keep):
    if not engine.private:
        pytest.skip("changing a sandbox's namespace from outside needs root")
    sandbox = launcher.start()
    bridge = "br-" + engine.inspect(launcher.bridge)["Id"][:12]
    run("ip", "address", "add", "fd77::1/64", "dev", bridge, "nodad", check=True)
    within = ["nsenter", "--net", "--target", engine.inspect(sandbox)["State"]["Pid"]]
    run(*within, "sh", "-c", "echo 0 > /proc/sys/net/ipv6/conf/eth0/disable_ipv6", check=True)
    run(*within, "ip", "address", "add", "fd77::2/64", "dev", "eth0", "nodad", check=True)
    origin = keep(TcpOrigin(echo, address="fd77::1"))
    assert set(probe(sandbox, "fd77::1", origin.port).values()) <= {"failed", "timed out"}
    assert probe(sandbox, "ff02::1%eth0", origin.port) == CLOSED
    assert origin.connections == 0
    run(*within, "nft", "delete", "table", "inet", "weir", check=True)
    eventually(lambda: probe(sandbox, "fd77::1", origin.port)["tcp"] == "answered")


def test_root_in_a_sandbox_cannot_undo_the_seal(launcher):
    done = launcher.sh(
        "id -u; ip route del default || echo kept; ip address add 10.9.9.9/8 dev eth0 || echo kept;"
        "grep Cap /proc/self/status | cut -f2 | sort -u",
        *("-u", "root"),
    )
    assert done.stdout.split() == ["0", "kept", "kept", "0000000000000000"]


def test_the_gateway_and_the_holder_give_up_their_rights(launcher, engine):
    launcher.start()
    for container in (launcher.gateway, *launcher.containers("holder")):
        described = engine.inspect(container)
        with open(f"/proc/{described['State']['Pid']}/status") as file:
            status = {name: value.split() for name, value in (line.split(":", 1) for line in file)}
        assert "0" not in status["Uid"]
        assert status["CapPrm"] == status["CapBnd"] == ["0000000000000000"]
        assert described["HostConfig"]["Sysctls"]["net.ipv4.ip_forward"] == "0"
    pid = engine.inspect(launcher.gateway)["State"]["Pid"]
    with open(f"/proc/{pid}/mounts") as mounts:
        options = {line.split()[1]: line.split()[3].split(",") for line in mounts}
    assert "ro" in options["/"]


def test_the_gateway_serves_nobody_on_its_uplink(launcher, engine, unsealed):
    networks = engine.inspect(launcher.gateway)["NetworkSettings"]["Networks"]
    ask = "GET http://no.test/ HTTP/1.0\r\n\r\n"
    assert probe(unsealed(launcher.bridge), launcher.address, 3128, ask)["tcp"] == "answered"
    outsider = unsealed(engine.uplink)
    assert probe(outsider, networks[engine.uplink]["IPAddress"], 3128, ask)["tcp"] != "answered"


def test_the_agent_does_not_start_if_sealing_fails(cold_launcher, engine, image, tmp_path):
    launcher = cold_launcher.up()
    tmp_path.chmod(0o777)
    mount = ["-v", f"{tmp_path}:/marks"]
    assert launcher.sh("touch /marks/sealed", *mount).returncode == 0
    # Under this name the engine now has a holder that cannot seal: it is not root.
    name = engine.inspect(launcher.gateway)["Config"]["Image"]
    working = engine.inspect(name)["Id"]
    copy = engine.docker("create", name, "x")
    try:
        broken = engine.docker("commit", "--change", "USER 1234", copy, name)
        done = launcher.sh("touch /marks/unsealed", *mount)
    finally:
        engine.docker("tag", working, name)
        engine.docker("rm", copy)
    engine.docker("rmi", broken)
    assert done.returncode == 125
    assert "cannot seal the sandbox, so the agent was not started" in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["sealed"]
    assert launcher.containers("agent") == []
    eventually(lambda: not launcher.containers("holder"))


def test_without_its_gateway_a_sandbox_has_no_network(cold_launcher, engine, policy, keep):
    launcher = cold_launcher.up()
    origin = keep(HttpOrigin(address=engine.outside))
    sandbox = launcher.start(*policy(f".ok.test:{origin.port}"))
    addresses = launcher.inside(sandbox, "dig", "+short", "a.ok.test", "b.ok.test").stdout.split()

    def fetch(path):
        pinned = ["--noproxy", "*", "--resolve", f"b.ok.test:{origin.port}:{addresses[1]}"]
        url = f"http://b.ok.test:{origin.port}{path}"
        return launcher.inside(sandbox, "curl", "-sf", "-m", "1", *pinned, url).stdout

    engine.docker("kill", launcher.gateway)
    assert (fetch("/down"), origin.targets) == ("", [])
    launcher.up()
    eventually(lambda: fetch("/back") == "hello")
    # A captured connection waits in the sandbox, and is judged like any other.
    assert sorted(set(origin.targets)) == ["/back", "/down"]
    launcher.log.one({"url.path": "/down"})
