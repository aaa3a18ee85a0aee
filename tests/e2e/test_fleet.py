"""serve --clients: who is let in, under which policy, and TLS on the listener."""

import ssl

import pytest

from support.common import SANITIZED, WEIR, eventually, run
from support.fleet import digest_of, login, token_of
from support.keys import SECRET, github_token, is_absent
from support.origins import HttpOrigin, TcpOrigin, echo, reply
from support.serve import write_policy
from support.wire import request


@pytest.fixture
def origin(keep):
    return keep(HttpOrigin())


@pytest.fixture
def teams(fleet, origin):
    for name in "ab":
        fleet.policy(name, f"{name}.test:{origin.port}")
        fleet.add(name, name)
    return fleet


def as_client(name):
    return ["--proxy-user", f"{name}:{token_of(name)}"]


def tunnel(gateway, where, *fields, **options):
    client = gateway.client(**options)
    head = "\r\n".join([f"CONNECT {where} HTTP/1.1", f"Host: {where}", *fields, "", ""])
    assert client.ask(head).status == 200
    return client


def has_ended(client):
    try:
        return client.rest() == b""
    except ConnectionResetError:
        return True


def test_each_client_has_its_own_policy_secrets_and_name(fleet, certificate, keep, tmp_path):
    origin = keep(HttpOrigin(tls=certificate.server()))
    (tmp_path / "key").write_text(SECRET)
    secret = {"name": "KEY", "from": "file:key", "hosts": [f"ok.test:{origin.port}"]}
    fleet.policy("a", f"ok.test:{origin.port}", secrets=[secret])
    fleet.policy("b", f".ok.test:{origin.port}")
    fleet.add("a", "a")
    fleet.add("b", "b")
    gateway = fleet.start()

    def get(name, host):
        more = ["--cacert", gateway.ca, "-H", "X-Api-Key: weir-placeholder-KEY"]
        return gateway.curl(*as_client(name), *more, f"https://{host}:{origin.port}/{name}")

    assert [get("a", "ok.test").stdout, get("b", "ok.test").stdout] == ["hello"] * 2
    assert "403" in get("a", "a.ok.test").stderr
    assert get("b", "a.ok.test").stdout == "hello"
    assert [(head.target, head.fields["x-api-key"]) for head in origin.heads] == [
        ("/a", SECRET),
        ("/b", "weir-placeholder-KEY"),
        ("/b", "weir-placeholder-KEY"),
    ]
    gateway.log.one({"weir.client": "a", "event.reason": "host_not_allowed"})
    gateway.log.expect({"weir.client": "b", "url.path": "/b"}, 2)
    shown = run(WEIR, "logs", "--log", gateway.log.path, "--sandbox", "b").stdout
    assert (f"{origin.port}/b" in shown, f"{origin.port}/a" in shown) == (True, False)


def test_an_unknown_client_gets_407_and_no_token_goes_anywhere(teams, origin, resolver):
    gateway, url = teams.start(), f"http://a.test:{origin.port}/"
    wrong = [login("a", token_of("b")), login("c"), login("", token_of("a")), login("a", "")]
    wrong += [login(token_of("a"), "a"), f"Proxy-Authorization: Bearer {token_of('a')}", "X: y"]
    for field in wrong:
        told = gateway.ask(url, fields=[field])
        assert (told.status, told.reason) == (407, "unknown_client")
        assert told.fields["proxy-authenticate"].startswith("Basic")
    assert gateway.client().connect(f"a.test:{origin.port}").status == 407
    assert (resolver.asked, origin.connections) == ([], 0)
    gateway.log.expect({"event.reason": "unknown_client"}, len(wrong) + 1)

    assert gateway.curl("--proxy-anyauth", *as_client("a"), url).stdout == "hello"
    assert "proxy-authorization" not in origin.heads[0].fields
    gateway.log.one({"weir.client": "a"})
    written = gateway.log.path.read_text() + gateway.errors
    assert is_absent(token_of("a"), written)
    assert login("a").split()[-1] not in written


def test_each_request_of_a_connection_is_its_own_clients(teams, origin):
    client = teams.start().client()

    def ask(host, *fields):
        return client.ask(request(f"http://{host}.test:{origin.port}/{host}", fields=fields)).status

    assert [ask("a", login("a")), ask("b", login("b")), ask("a", login("b"))] == [200, 200, 403]
    assert ask("a") == 407
    assert origin.targets == ["/a", "/b"]


def test_the_narrowest_network_names_a_client_and_can_confine_a_token(teams, origin):
    teams.add("wide", "a", networks=["127.1.0.0/16"])
    teams.add("narrow", "b", networks=["127.1.2.0/24"])
    teams.clients["a"]["networks"] = ["127.3.0.0/16"]
    gateway = teams.start()

    def ask(source, host, *fields):
        text = request(f"http://{host}.test:{origin.port}/", fields=fields)
        return gateway.client(source=source).ask(text).status

    assert [ask("127.1.1.1", "a"), ask("127.1.2.1", "b"), ask("127.3.0.1", "a", login("a"))] == [
        200
    ] * 3
    assert ask("127.1.2.1", "a") == 403
    assert ask("127.1.1.1", "a", login("a")) == ask("127.1.1.1", "a", login("b", "x")) == 407
    assert ask("127.3.0.1", "a") == 407
    assert len(origin.heads) == 3


def test_a_client_has_one_share_and_one_budget_wherever_it_calls_from(fleet, origin, keep):
    raw = f"raw.test:{keep(TcpOrigin(echo)).port}"
    metered = {"host": f"ok.test:{origin.port}", "upload_budget": "5kB"}
    fleet.policy("same", metered, {"host": raw, "protocol": "tcp"})
    fleet.add("a", "same")
    fleet.add("b", "same")
    gateway = fleet.start("--max-connections", "3")

    def post(name, source):
        fields = [login(name), "Content-Length: 2000", "Connection: close"]
        client = gateway.client(source=source)
        with client.socket:
            return client.ask(request(f"http://{metered['host']}/", "POST", fields, "z" * 2000))

    assert [post("a", f"127.0.0.{n}").reason for n in (1, 2, 3)] == [None, None, "over_budget"]
    held = [tunnel(gateway, raw, login("b"), source=f"127.0.1.{n}") for n in (1, 2, 3)]
    assert post("b", "127.0.0.9").reason == "over_limit"
    assert post("a", "127.0.1.1").reason == "over_budget"
    held.pop().socket.close()
    eventually(lambda: post("b", "127.0.0.9").status == 200)
    assert len(origin.heads) == 3


@pytest.mark.parametrize("change", ["removed", "new token", "rule gone"])
def test_a_reload_ends_what_is_no_longer_let_in(fleet, keep, change):
    raw = f"raw.test:{keep(TcpOrigin(echo)).port}"
    for name in "ab":
        fleet.policy(name, {"host": raw, "protocol": "tcp"})
        fleet.add(name, name)
    gateway = fleet.start("--threads", "2")
    first, second = (tunnel(gateway, raw, login(name)) for name in "ab")
    assert first.send("1").exactly(1) == b"1"
    if change == "removed":
        del fleet.clients["a"]
    elif change == "new token":
        fleet.add("a", "a", token_sha256=digest_of("another"))
    else:
        fleet.policy("a")
    fleet.clients["b"]["token_sha256"] = [digest_of(token_of("b")), digest_of("next")]
    fleet.reload(gateway)
    assert has_ended(first)
    assert second.send("2").exactly(1) == b"2"
    assert tunnel(gateway, raw, login("b", "next")).send("3").exactly(1) == b"3"
    assert gateway.ask(f"http://{raw}/", fields=[login("a")]).status in (403, 407)
    assert bool(gateway.log.find({"event.action": "client-removed"})) == (change == "removed")


def test_a_broken_file_changes_nothing_and_holds_up_no_other_team(teams, origin):
    gateway = teams.start("--watch")

    def status(name, host):
        return gateway.ask(f"http://{host}.test:{origin.port}/", fields=[login(name)]).status

    (teams.folder / "a.yaml").write_text("allow: [")
    teams.policy("b", f"new.test:{origin.port}")
    eventually(lambda: status("b", "new") == 200)
    assert "a.yaml" in gateway.log.one({"event.action": "policy-rejected"})["message"]
    teams.file.write_text("clients: [{name: a}]")
    assert "clients.yaml:1" in gateway.log.one({"event.action": "clients-rejected"})["message"]
    assert (status("a", "a"), status("b", "b"), status("c", "new")) == (200, 403, 407)
    teams.add("c", "b")
    teams.save()
    eventually(lambda: status("c", "new") == 200)


def test_the_ceiling_holds_for_all(teams, origin, tmp_path):
    ceiling = tmp_path / "ceiling.yaml"
    write_policy(ceiling, [f"a.test:{origin.port}"], private_networks=["127.0.0.1"])
    gateway = teams.start("--ceiling", ceiling)
    asked = [gateway.ask(f"http://{n}.test:{origin.port}/{n}", fields=[login(n)]) for n in "ab"]
    assert ([told.status for told in asked], origin.targets) == ([200, 403], ["/a"])

    (teams.folder / "a.yaml").write_text("allow: [")
    write_policy(ceiling, [f"b.test:{origin.port}"], private_networks=["127.0.0.1"])
    teams.reload(gateway)
    asked = [gateway.ask(f"http://{n}.test:{origin.port}/{n}", fields=[login(n)]) for n in "ab"]
    assert ([told.status for told in asked], origin.targets) == ([403, 200], ["/a", "/b"])


def test_a_new_client_whose_policy_is_broken_holds_up_no_removal(teams, origin):
    gateway, url = teams.start(), f"http://a.test:{origin.port}/"
    del teams.clients["a"]
    teams.add("new", "missing")
    teams.reload(gateway)
    assert [gateway.ask(url, fields=[login(name)]).status for name in ("a", "new")] == [407, 403]
    assert "missing.yaml" in gateway.log.one({"event.action": "policy-rejected"})["message"]
    gateway.log.one({"weir.client": "new"})
    draft = run(WEIR, "suggest", "--log", gateway.log.path, "--sandbox", "new").stdout
    assert ("a.test" in draft, ".yaml" in draft) == (True, False)
    teams.policy("missing", f"a.test:{origin.port}")
    teams.reload(gateway)
    assert (gateway.ask(url, fields=[login("new")]).status, len(origin.heads)) == (200, 1)


def test_on_alert_cuts_off_the_client_and_not_its_address(teams, origin):
    teams.policy("a", f"a.test:{origin.port}", on_alert="quarantine")
    gateway = teams.start()

    def reason(name, body=b"text"):
        return gateway.post(f"http://{name}.test:{origin.port}/", body, [login(name)]).reason

    assert reason("a") is None
    leak = request(f"http://a.test:{origin.port}/?{github_token()}", fields=[login("a")])
    gateway.client().send(leak)
    gateway.log.one({"event.action": "sandbox-quarantined", "weir.client": "a"})
    assert (reason("a"), reason("b"), len(origin.heads)) == ("quarantined", None, 2)


@pytest.mark.skipif(SANITIZED, reason="it measures memory")
def test_a_thousand_clients_share_one_compiled_policy(fleet, origin):
    fleet.policy("large", f"ok.test:{origin.port}", *(f"h{n}.test" for n in range(20_000)))

    def memory_with(count):
        for number in range(count):
            fleet.add(f"c{number}", "large")
        gateway = fleet.start()
        client = gateway.client()
        for name in fleet.clients:
            ask = request(f"http://ok.test:{origin.port}/", fields=[login(name)])
            assert client.ask(ask).status == 200
        return gateway.memory_kib()

    assert memory_with(1) * 1.5 > memory_with(1000)


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ("[{name: a, policy: a.yaml}]", "needs token_sha256, networks or service_account"),
        ("[{name: a, policy: a.yaml, token_sha256: hunter2}]", "64 hexadecimal digits"),
        (f"[{{name: a, policy: a.yaml, token_sha256: {digest_of('')}}}]", "an empty token"),
        ("[{name: a, policy: a.yaml, networks: []}]", "empty"),
        ("[{name: a, policy: none.yaml, networks: [10.0.0.0/8]}]", "none.yaml"),
        ("[{name: a, policy: a.yaml, service_account: agent}]", "NAMESPACE/NAME"),
        ("[{name: a, policy: a.yaml, service_account: a/agent}]", "runs in the cluster"),
        ("[{name: a, policy: a.yaml, network: [10.0.0.0/8]}]", "networks"),
        ("[&a {name: a, policy: a.yaml, networks: [10.0.0.0/8]}, *a]", "is also on line"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(teams, resolver, entries, cause):
    teams.file.write_text(f"clients: {entries}\n")
    flags = ["--listen", "127.0.0.1:0", "--resolver", resolver.endpoint, "--state", "state"]
    done = run(WEIR, "serve", "--clients", teams.file, *flags, cwd=teams.folder)
    assert (done.returncode, cause in done.stderr, "hunter2" in done.stderr) == (2, True, False)


@pytest.mark.parametrize("how", ["plain", "inspected", "inspected over HTTP/2", "unopened"])
def test_the_listener_speaks_tls(fleet, certificate, authority, keep, tmp_path, how):
    body = b"0123456789 " * 500_000
    tls = None if how == "plain" else certificate.server()
    origin = keep(HttpOrigin(lambda asked: reply(asked.body), tls))
    fleet.policy("a", {"host": f"ok.test:{origin.port}", "inspect": how != "unopened"})
    fleet.add("a", "a")
    gateway = fleet.start("--tls-name", "127.0.0.1")
    url = f"{'http' if how == 'plain' else 'https'}://ok.test:{origin.port}/"
    assert gateway.curl(*as_client("a"), url).returncode != 0
    assert origin.connections == 0

    flags = ["--proxy", f"https://127.0.0.1:{gateway.port}", "--proxy-cacert", gateway.ca]
    flags += ["--cacert", authority.path if how == "unopened" else gateway.ca]
    flags += ["--http2" if "2" in how else "--http1.1", "--data-binary", "@-"]
    done = gateway.curl(*flags, *as_client("a"), url, url, input=body, text=False)
    assert done.stdout == body * 2, done.stderr


def test_the_listeners_own_certificate_is_renewed_from_its_files(serve, authority, tmp_path):
    chain, key = tmp_path / "chain.pem", tmp_path / "key.pem"

    def install(name):
        made = authority.certify(name)
        chain.write_text(made.path.read_text())
        key.write_text(made.key.read_text())

    def shown():
        context = ssl.create_default_context(cafile=authority.path)
        context.check_hostname = False
        with context.wrap_socket(gateway.client().socket) as secure:
            return secure.getpeercert()["subjectAltName"][0][1]

    install("old.test")
    gateway = serve(flags=["--tls-cert", chain, "--tls-key", key])
    key.write_text(authority.certify("other.test").key.read_text())
    eventually(lambda: "not that of the first certificate" in gateway.errors)
    assert shown() == "old.test"
    install("new.test")
    eventually(lambda: shown() == "new.test")
