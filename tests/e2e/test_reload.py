"""Changing the rules under a running sandbox."""

import getpass
import itertools
import os
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.common import WEIR, eventually
from support.keys import SECRET, github_token
from support.origins import HttpOrigin, Streamed, TcpOrigin, echo
from support.serve import LOOPBACK, Serve, write_policy
from support.wire import request


def reload(gateway, *allow, **more):
    loaded = gateway.errors.count("reloaded")
    write_policy(gateway.policy, allow, private_networks=LOOPBACK, **more)
    gateway.process.send_signal(signal.SIGHUP)
    eventually(lambda: gateway.errors.count("reloaded") > loaded)


def test_no_allowed_request_fails_while_policies_change(serve, keep):
    origin = keep(HttpOrigin())
    gateway = serve(where := f"ok.test:{origin.port}", flags=["--threads", "2"])
    done = threading.Event()

    def load(_):
        client = gateway.client()
        asks = itertools.takewhile(lambda _: not done.is_set(), range(100_000))
        return [client.ask(request(f"http://{where}/")).status for _ in asks]

    with ThreadPoolExecutor(4) as pool:
        results = pool.map(load, range(4))
        for number in range(20):
            reload(gateway, f"other{number}.test", where)
        done.set()
        statuses = [status for result in results for status in result]
    assert set(statuses) == {200}
    assert len(origin.requests) == len(statuses)
    gateway.log.expect({"event.action": "policy-loaded"}, 21)


def test_a_broken_file_leaves_the_last_good_policy(serve, keep):
    origin = keep(HttpOrigin())
    gateway = serve(where := f"ok.test:{origin.port}")
    (gateway.state.parent / "policy.yaml").write_text(f"allow: [new.test:{origin.port}]\ndenny: x")
    gateway.process.send_signal(signal.SIGHUP)
    assert "policy.yaml:2" in gateway.log.one({"event.action": "policy-rejected"})["message"]
    assert gateway.ask(f"http://{where}/").status == 200
    assert gateway.ask(f"http://new.test:{origin.port}/").status == 403


@pytest.mark.parametrize("change", ["gone", "now inspected", "now denied by address"])
def test_a_tunnel_that_lost_its_rule_closes_and_another_does_not(serve, keep, change):
    port = keep(TcpOrigin(echo)).port
    kept, lost = ({"host": f"{name}.test:{port}", "protocol": "tcp"} for name in ("kept", "lost"))
    gateway = serve(kept, lost)
    clients = [gateway.client() for _ in range(2)]
    for client, rule in zip(clients, (kept, lost), strict=True):
        client.connect(rule["host"])
        assert client.send("a").exactly(1) == b"a"
    if change == "now denied by address":
        reload(gateway, kept, lost, deny=["127.0.0.1"])
    else:
        reload(gateway, kept, *([lost["host"]] if change == "now inspected" else []))
        assert clients[0].send("b").exactly(1) == b"b"
    with pytest.raises(ConnectionResetError):
        clients[1].exactly(1)
    assert "denied" in gateway.log.one({"destination.domain": "lost.test"})["event.type"]


def test_a_stream_that_lost_its_rule_is_cut_and_an_idle_connection_closed(site, tmp_path):
    def endless():
        for _ in range(2000):
            yield b"tick\n"
            time.sleep(0.01)

    web = site(lambda _: Streamed(endless()))
    idle = web.http1()
    with ThreadPoolExecutor(2) as pool:
        files = [tmp_path / "kept", tmp_path / "lost"]
        kept, lost = (pool.submit(web.curl, f"/{file.name}", "-No", file) for file in files)
        # Until its head has reached the client, a reply can still be refused instead of cut.
        eventually(lambda: all(file.exists() for file in files))
        reload(web.gateway, {"host": web.where, "paths": "/kept"})
        assert lost.result(10).returncode != 0
        assert not kept.done()
        reload(web.gateway)
        assert kept.result(10).returncode != 0
    assert idle.rest() == b""
    assert web.gateway.log.one({"url.path": "/lost"})["event.reason"] == "path_not_allowed"


def test_a_header_that_a_connection_repeats_meets_a_new_pattern(site):
    web, badge = site(), ("x-badge", "BADGE-12345678")
    client = web.http2() if web.protocol == "h2" else web.http1()

    def status(path):
        if web.protocol == "h2":
            return client.ask(path, fields=[badge]).status
        head = request(web.url + path, fields=[": ".join(badge)])
        return client.ask(head.replace(web.url, "", 1)).status

    assert [status("/first"), status("/second")] == [200, 200]
    reload(web.gateway, web.where, scan_patterns=[{"name": "badge", "regex": "BADGE-[0-9]{8}"}])
    assert status("/third") == 403
    assert web.origin.targets == ["/first", "/second"]


def test_a_reload_refills_no_budget(serve, keep):
    origin = keep(HttpOrigin())
    rule = {"host": f"ok.test:{origin.port}", "upload_budget": "1500"}
    gateway = serve(rule)

    def post():
        return gateway.ask(f"http://{rule['host']}/", "POST", ["Content-Length: 900"], "z" * 900)

    assert post().status == 200
    reload(gateway, "first.test", rule | {"upload_budget": "1600"})
    assert post().reason == "over_budget"
    reload(gateway, rule | {"upload_budget": "2500"})
    assert (post().status, len(origin.requests)) == (200, 2)


def test_a_ceiling_is_judged_beside_the_policy(serve, keep, tmp_path):
    origin = keep(HttpOrigin())
    above = [{"host": f".ok.test:{origin.port}", "private_networks": LOOPBACK}]
    above += [
        {"host": f"tight.ok.test:{origin.port}", "upload_budget": "10"},
        f"public.test:{origin.port}",
    ]
    ceiling = write_policy(tmp_path / "org.yaml", above, deny=["no.ok.test"])
    mine = {"host": f"raw.ok.test:{origin.port}", "protocol": "tcp"}
    excuses = [{"detector": "github-token"}]
    gateway = serve(
        mine, scan="off", scan_exceptions=excuses, flags=["--ceiling", ceiling, "--report-only"]
    )

    def reason(host, path="/"):
        return gateway.ask(f"http://{host}.test:{origin.port}{path}").reason

    hosts = ["ok", "no.ok", "elsewhere", "public", "tight.ok"]
    wanted = [None, "deny_rule", "host_not_allowed", "private_address", "over_budget"]
    assert [reason(host) for host in hosts] == wanted
    assert reason("ok", "/" + github_token()) == "secret_found"
    (client := gateway.client()).connect(mine["host"], early=b"\x00raw bytes\r\n")
    assert gateway.log.one({"destination.domain": "raw.ok.test"})["event.reason"] == "bad_request"
    assert len(origin.heads) == 1
    client.socket.close()


@pytest.fixture
def reaches(engine, keep):
    """Whether a sandbox gets an answer from a host, which is checked against the origin."""
    origin = keep(HttpOrigin(address=engine.outside))

    def ask(launcher, sandbox, host):
        before = len(origin.requests)
        said = launcher.inside(sandbox, "curl", "-sS", f"http://{host}:{origin.port}/").stdout
        assert len(origin.requests) - before == (said == "hello")
        return said == "hello"

    ask.port = origin.port
    return ask


@pytest.mark.sanitized_too
def test_allow_and_revoke(launcher, policy, reaches):
    rule, own = f"new.test:{reaches.port}", f"own.test:{reaches.port}"
    sandbox, neighbour = (launcher.start(*policy(own, deny=["no.test"])) for _ in range(2))
    here = ["--sandbox", sandbox]
    assert not reaches(launcher, sandbox, "new.test")
    assert "name a sandbox" in launcher.weir("allow", rule).stderr
    launcher.weir("allow", rule, *here, check=True)
    assert reaches(launcher, sandbox, "new.test")
    assert not reaches(launcher, neighbour, "new.test")
    launcher.weir("revoke", rule.upper(), *here, check=True)
    assert not reaches(launcher, sandbox, "new.test")
    assert launcher.weir("revoke", rule, *here).returncode == 2
    launcher.weir("revoke", own, *here, check=True)
    assert not reaches(launcher, sandbox, "own.test")

    assert "deny rule" in launcher.weir("allow", f"no.test:{reaches.port}", *here).stderr
    assert not reaches(launcher, sandbox, "no.test")
    launcher.weir("allow", f"{{host: '{rule}', methods: GET}}", "--for", "3s", *here, check=True)
    assert reaches(launcher, sandbox, "new.test")
    launcher.log.one({"event.action": "grant-expired", "container.name": sandbox})
    assert not reaches(launcher, sandbox, "new.test")
    by_me = {"container.name": sandbox, "user.name": getpass.getuser()}
    launcher.log.expect({"event.action": "rule-granted", **by_me}, 3)
    launcher.log.expect({"event.action": "rule-revoked", **by_me}, 2)


def test_reload_grants_and_the_ceiling_outlast_the_gateway(cold_launcher, engine, policy, reaches):
    def rule(name):
        return f"{name}.test:{reaches.port}"

    ceiling = policy(*map(rule, ("first", "second", "granted")))[1]
    launcher = cold_launcher.up("--ceiling", ceiling)
    file = policy(rule("first"), secrets=[{"name": "KEY"}])[1]
    start = ["-d", "--name", sandbox := engine.new_name(), "--policy", file.name]
    launcher.sh("sleep 600", *start, cwd=file.parent, env=os.environ | {"KEY": SECRET}, check=True)
    launcher.weir("allow", rule("granted"), check=True)
    assert "ceiling" in launcher.weir("allow", rule("above"), check=True).stderr
    file.write_text(file.read_text().replace("first", "second"))
    launcher.weir("reload", check=True)
    file.write_text("allow: [*]")
    broken = launcher.weir("reload", sandbox)
    assert (broken.returncode, "policy.yaml:1" in broken.stderr) == (2, True)

    def reached():
        names = ("first", "second", "granted", "above")
        return [name for name in names if reaches(launcher, sandbox, f"{name}.test")]

    assert reached() == ["second", "granted"]
    os.kill(engine.inspect(launcher.gateway)["State"]["Pid"], signal.SIGKILL)
    launcher.log.expect({"event.action": "sandbox-started"}, 2)
    assert reached() == ["second", "granted"]
    leak = launcher.inside(sandbox, "curl", "-s", f"http://{rule('second')}/{SECRET}")
    assert "secret_found" in leak.stdout

    # A gateway that `weir run` starts by itself. Its sandbox sends nothing.
    launcher.weir("down", check=True)
    launcher.sh("true", check=True)
    launcher.log.expect({"event.action": "ceiling-loaded"}, 3)


def test_watch_follows_includes_secrets_and_a_turned_link(tmp_path, resolver, keep):
    origin, numbers = keep(HttpOrigin()), itertools.count()

    def publish(hosts, secret=SECRET):
        """As the kubelet updates a ConfigMap."""
        (folder := tmp_path / f"..{next(numbers)}").mkdir()
        secrets = [{"name": "KEY", "from": "file:key"}]
        write_policy(folder / "p", [], include="hosts", private_networks=LOOPBACK, secrets=secrets)
        (folder / "hosts").write_text(hosts)
        (folder / "key").write_text(secret)
        (tmp_path / "..next").symlink_to(folder.name)
        (tmp_path / "..next").rename(tmp_path / "..data")

    def status(name, path=""):
        return gateway.ask(f"http://{name}:{origin.port}/{path}").status

    publish(f"a.test:{origin.port}")
    for name in ("p", "hosts", "key"):
        (tmp_path / name).symlink_to(f"..data/{name}")
    gateway = keep(Serve(tmp_path, resolver.endpoint, tmp_path / "p", ["--watch"]))
    assert (status("a.test"), status("b.test")) == (200, 403)

    publish(f"b.test:{origin.port}")
    eventually(lambda: "reloaded" in gateway.errors)
    assert (status("a.test"), status("b.test")) == (403, 200)
    publish("not a host")
    gateway.log.one({"event.action": "policy-rejected"})
    assert status("b.test", "a-rotated-value") == 200
    publish(f"b.test:{origin.port}", "a-rotated-value")
    eventually(lambda: gateway.errors.count("reloaded") == 2)
    assert status("b.test", "a-rotated-value") == 403
    assert origin.targets == ["/", "/", "/a-rotated-value"]
    gateway.log.expect({"event.action": "policy-loaded"}, 3)

    write_policy(tmp_path / "p", [], include="later", private_networks=LOOPBACK)
    gateway.log.expect({"event.action": "policy-rejected"}, 2)
    (tmp_path / "later").write_text(f"c.test:{origin.port}")
    eventually(lambda: status("c.test") == 200)


def test_a_reload_during_start_up_does_not_end_the_gateway(tmp_path, resolver):
    os.mkfifo(pipe := tmp_path / "policy")
    flags = ["--listen", "127.0.0.1:0", "--resolver", resolver.endpoint, "--state", tmp_path]
    command = [WEIR, "serve", "--policy", pipe, *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as gateway:
        with pipe.open("w") as policy:
            gateway.send_signal(signal.SIGHUP)
            pipe.unlink()
            pipe.write_text("a.test\nb.test\n")
            policy.write("a.test\n")
        said = [gateway.stderr.readline() for _ in range(2)]
        gateway.terminate()
    assert ("2 rules" in said[1], gateway.returncode) == (True, 0)
