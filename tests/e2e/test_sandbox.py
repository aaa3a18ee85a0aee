"""What a sandbox can reach through the gateway."""

import pytest

from support.common import eventually, run
from support.origins import HttpOrigin, TcpOrigin, echo

pytestmark = pytest.mark.sanitized_too

WITH_AND_WITHOUT_PROXY = pytest.mark.parametrize("curl", ["curl -sS", "curl -sS --noproxy '*'"])


@WITH_AND_WITHOUT_PROXY
def test_the_main_job(launcher, engine, authority, policy, keep, curl):
    tls = authority.certify("ok.test", "other.test").server()
    origin = keep(HttpOrigin(tls=tls, address=engine.outside))
    name = engine.new_name()
    flags = [*policy(), "--allow", f"ok.test:{origin.port}", "--name", name]
    fetch = f"{curl} -f https://%s:{origin.port}/"

    answered = launcher.sh(fetch % "ok.test", *flags)
    assert (answered.returncode, answered.stdout, answered.stderr) == (0, "hello", "")
    refused = launcher.sh(fetch % "other.test", *flags)
    assert refused.returncode != 0
    assert "weir: refused other.test" in refused.stderr
    assert "host_not_allowed" in refused.stderr
    assert "--allow other.test" in refused.stderr
    assert origin.connections == 1
    assert "other.test" not in launcher.resolver.asked

    lines = [line for line in launcher.weir("logs").stdout.splitlines() if name in line]
    assert any("allowed" in line and f"ok.test:{origin.port}" in line for line in lines)
    assert any("DENIED" in line and "other.test" in line for line in lines)


@WITH_AND_WITHOUT_PROXY
def test_plain_http_is_judged_request_by_request(launcher, engine, policy, keep, curl):
    origin = keep(HttpOrigin(address=engine.outside))
    other_port = keep(HttpOrigin(address=engine.outside))
    url = f"http://ok.test:{origin.port}"
    done = launcher.sh(
        f"{curl} {url}/yes {url}/no http://ok.test:{other_port.port}/;"
        f"{curl} -H 'Host: other.test' {url}/yes",
        *policy({"host": "ok.test", "ports": origin.port, "paths": "/yes"}),
    )
    assert done.stdout.startswith("hello")
    for reason in ("path_not_allowed", "port_not_allowed", "name_mismatch"):
        assert reason in done.stdout
        assert reason in done.stderr
    assert (origin.targets, other_port.connections) == (["/yes"], 0)


@WITH_AND_WITHOUT_PROXY
def test_a_policy_in_utf16_reaches_a_gateway_that_has_no_iconv(
    launcher, engine, keep, curl, tmp_path
):
    origin = keep(HttpOrigin(address=engine.outside))
    text = f"allow: [ok.test:{origin.port}]\r\nprivate_networks: [{engine.outside}]\r\n"
    (path := tmp_path / "saved.yaml").write_text(text, encoding="utf-16")
    assert launcher.sh(f"{curl} http://ok.test:{origin.port}/", "--policy", path).stdout == "hello"


@WITH_AND_WITHOUT_PROXY
def test_an_unopened_host_shows_its_own_certificate(
    launcher, engine, certificate, policy, keep, curl
):
    origin = keep(HttpOrigin(tls=certificate.server(), address=engine.outside))
    fetch = f"{curl} --cacert /authority.pem https://ok.test:{origin.port}/"
    assert launcher.sh(fetch, *policy(f"ok.test:{origin.port}", inspect=False)).stdout == "hello"
    assert "certificate" in launcher.sh(fetch, *policy(f"ok.test:{origin.port}")).stderr
    assert origin.targets == ["/"]


@pytest.mark.parametrize(
    ("settings", "rule", "cafile"),
    [
        ({}, {}, "/.weir/ca.pem"),
        ({"inspect": False}, {}, "unset"),
        ({}, {"inspect": False}, "unset"),
        ({}, {"protocol": "tcp"}, "unset"),
    ],
    ids=str,
)
def test_an_npmrcs_cafile_is_overridden_only_where_all_tls_is_inspected(
    launcher, policy, settings, rule, cafile
):
    flags = policy({"host": "ok.test:8443", **rule}, **settings)
    assert launcher.sh("echo ${npm_config_cafile-unset}", *flags).stdout.strip() == cafile


def test_a_captured_connection_must_name_the_host_it_dialled(
    launcher, engine, authority, policy, keep
):
    origin = keep(HttpOrigin(tls=authority.certify("a.ok.test").server(), address=engine.outside))
    port = origin.port
    done = launcher.sh(
        f"curl -ks --noproxy '*' --connect-to ::a.ok.test: https://b.ok.test:{port}/no;"
        f"curl -ks --noproxy '*' https://a.ok.test:{port}/yes",
        *policy(f".ok.test:{port}", inspect=False),
    )
    assert "name_mismatch" in done.stderr
    assert (origin.targets, origin.connections) == (["/yes"], 1)


def test_raw_tcp_by_name_and_by_an_address_that_a_rule_names(launcher, engine, policy, keep):
    origin = keep(TcpOrigin(echo, address=engine.outside))
    hosts = ["ok.test", engine.outside]
    done = launcher.sh(
        ";".join(f"echo to {host} | nc {host} {origin.port}" for host in hosts),
        *policy(*({"host": host, "ports": origin.port, "protocol": "tcp"} for host in hosts)),
    )
    assert done.stdout == f"to ok.test\nto {engine.outside}\n"


def test_another_protocol_is_refused_with_the_rule_that_it_needs(launcher, engine, policy, keep):
    origin = keep(TcpOrigin(echo, address=engine.outside))
    done = launcher.sh(
        f"for port in 22 {origin.port}; do echo SSH-2.0-x | nc ok.test $port; done",
        *policy(f"ok.test:{origin.port}"),
    )
    assert "add --allow '{host: ok.test, ports: [22], protocol: tcp}'" in done.stderr
    assert f"{{host: ok.test, ports: [{origin.port}], protocol: tcp}}" in done.stderr
    assert origin.connections == 0


def test_names_get_synthetic_addresses_and_no_query_leaves(launcher):
    done = launcher.sh(
        "dig +short a.synthetic.test b.synthetic.test; dig +short +tcp a.synthetic.test;"
        "dig a.synthetic.test AAAA no.test | grep -o 'status: [A-Z]*'",
        *("--allow", ".synthetic.test"),
    )
    assert done.stdout.splitlines() == [
        "198.18.0.1",
        "198.18.0.2",
        "198.18.0.1",
        "status: NOERROR",
        "status: NXDOMAIN",
    ]
    assert not [name for name in launcher.resolver.asked if name.endswith("synthetic.test")]


def test_each_sandbox_has_its_own_policy(launcher, engine, policy, keep):
    origin = keep(HttpOrigin(address=engine.outside))
    names = {site: launcher.start(*policy(f"{site}.test:{origin.port}")) for site in "ab"}
    for own, name in names.items():
        for site in "ab":
            launcher.inside(name, "curl", f"http://{site}.test:{origin.port}/{own}-to-{site}")
    assert origin.targets == ["/a-to-a", "/b-to-b"]
    record = launcher.log.one({"url.path": "/a-to-b", "event.reason": "host_not_allowed"})
    assert record["container.name"] == names["a"]
    assert record["container.id"] == engine.inspect(names["a"])["Id"]
    listed = launcher.sandboxes()
    assert listed.keys() == set(names.values())
    assert (listed[names["a"]]["ADDRESS"], listed[names["a"]]["REFUSED"]) == (
        record["source.ip"],
        "1",
    )


@WITH_AND_WITHOUT_PROXY
def test_a_server_on_the_sandboxs_own_loopback_is_reachable(launcher, curl):
    done = launcher.sh(
        "echo own > /tmp/index.html; httpd -p 8000 -h /tmp;"
        f"for host in localhost 127.0.0.1 $(hostname); do {curl} http://$host:8000/; done"
    )
    assert done.stdout == "own\n" * 3


def test_an_address_that_passes_on_inherits_nothing(launcher, engine, policy, keep):
    ended = []

    def echo_until_the_end(connection):
        try:
            echo(connection)
        finally:
            ended.append(True)

    origin = keep(TcpOrigin(echo_until_the_end, address=engine.outside))
    first = launcher.start(
        *policy({"host": "ok.test", "ports": origin.port, "protocol": "tcp"}),
        script=f"sleep 600 | nc ok.test {origin.port}",
    )
    eventually(lambda: origin.connections)
    address = launcher.sandboxes()[first]["ADDRESS"]
    # The worst case: the holder has no chance to give its lease back.
    run("docker", "kill", *launcher.containers("holder"), check=True)
    eventually(lambda: ended)
    launcher.clear()

    second = launcher.start()
    assert launcher.sandboxes()[second]["ADDRESS"] == address
    assert launcher.inside(second, "sh", "-c", f"echo x | nc 198.18.0.1 {origin.port}").stdout == ""
    assert "host_not_allowed" in launcher.inside(second, "curl", f"ok.test:{origin.port}").stdout
    assert origin.connections == 1
    launcher.log.one({"container.name": second, "destination.ip": "198.18.0.1"})


def test_an_address_without_a_lease_gets_nothing(launcher, engine, image, policy, keep):
    origin = keep(HttpOrigin(address=engine.outside))
    url = f"http://ok.test:{origin.port}"
    assert launcher.sh(f"curl -s {url}/yes", *policy(f"ok.test:{origin.port}")).stdout == "hello"
    stray = ["run", "--rm", "--network", launcher.bridge, image]
    said = engine.docker(*stray, "curl", "-s", "--proxy", f"{launcher.address}:3128", f"{url}/no")
    assert "host_not_allowed" in said
    assert origin.targets == ["/yes"]
