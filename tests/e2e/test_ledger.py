"""Budgets that outlast a gateway: in its state folder, or in Redis for several."""

import contextlib
import json
import shutil
import signal
import socket
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.common import WEIR, eventually, free_port, run
from support.fleet import Redis, login
from support.origins import HttpOrigin, Sink, TcpOrigin, reply
from support.serve import Serve
from support.wire import request


@pytest.fixture
def origin(keep):
    return keep(HttpOrigin())


@pytest.fixture
def replica(serve, origin):
    """Starts one, whose `upload` is budgeted and whose `read` is not."""

    def start(ledger, *flags, budget="100kB"):
        rules = [{"host": f"ok.test:{origin.port}", "upload_budget": budget}]
        gateway = serve(*rules, f"free.test:{origin.port}", flags=["--ledger", ledger, *flags])
        gateway.upload = lambda size=1000: upload(gateway, origin, size)
        gateway.read = lambda: gateway.ask(f"http://free.test:{origin.port}/free")
        return gateway

    return start


def upload(gateway, origin, size, *fields):
    return gateway.post(f"http://ok.test:{origin.port}/", b"z" * size, fields)


def arrived(origin):
    return sum(len(each.body) for each in origin.requests)


def spend_all(gateway):
    for _ in range(1000):
        if (told := gateway.upload()).status != 200:
            return told
    raise AssertionError("the budget has no end")


@pytest.mark.parametrize("end", ["close", "kill"])
def test_without_a_ledger_a_restart_refills_only_what_has_no_period(serve, origin, resolver, end):
    gateway = serve(
        {"host": f"ok.test:{origin.port}", "upload_budget": "5kB/day"},
        {"host": f"life.test:{origin.port}", "upload_budget": "5kB"},
        {"host": f"*.wild.test:{origin.port}", "name_budget": "1/day"},
    )

    def passes(*names):
        posted = [gateway.post(f"http://{name}.test:{origin.port}/", b"z" * 3000) for name in names]
        return [told.status == 200 for told in posted]

    assert passes("ok", "life", "a.wild") == [True] * 3
    getattr(gateway, end)()
    for _ in range(2):
        gateway = Serve(gateway.state.parent, resolver.endpoint, gateway.policy)
        assert passes("ok", "life", "a.wild", "b.wild") == [False, True, True, False]
        gateway.close()
    assert len(origin.heads) == 7

    (gateway.state / "budgets/spent-0-127.0.0.1").write_text("")
    with pytest.raises(AssertionError, match="is damaged; remove it"):
        Serve(gateway.state.parent, resolver.endpoint, gateway.policy)


def test_a_restart_that_overlaps_the_drain_refills_nothing(serve, origin, resolver, tmp_path, keep):
    rule = {"host": f"ok.test:{origin.port}", "upload_budget": "10kB/day"}
    old = serve(rule, options={"port": free_port()})
    assert upload(old, origin, 4000).status == 200
    head = request(f"http://{rule['host']}/last", "POST", ["Content-Length: 4000"])
    slow = old.client().send(head)
    eventually(lambda: "/last" in origin.targets)
    old.process.terminate()
    eventually(lambda: run("ss", "-Hltn", f"sport = {old.port}").stdout == "")
    again = {"log": tmp_path / "second.jsonl", "port": old.port}
    with ThreadPoolExecutor() as pool:
        new = pool.submit(Serve, old.state.parent, resolver.endpoint, old.policy, **again)
        eventually(lambda: "waiting for the last gateway" in old.errors)
        assert slow.ask("z" * 4000).status == 200
    assert upload(keep(new.result()), origin, 4000).reason == "over_budget"


def test_replicas_never_let_more_than_the_budget_leave_through_kills(replica, redis, origin):
    def start():
        return replica(redis.url, "--threads", "2", budget="2MB")

    def flood(place):
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            with contextlib.suppress(OSError, EOFError):
                if replicas[place % 3].upload(2000).status == 403:
                    return

    replicas = [start() for _ in range(3)]
    with ThreadPoolExecutor(6) as pool:
        floods = pool.map(flood, range(6))
        for place in range(3):
            eventually(lambda place=place: arrived(origin) > 300_000 * (place + 1), 60)
            replicas[place].kill()
            replicas[place] = start()
        redis.close()
        redis.start()
        list(floods)
    assert 1_400_000 < arrived(origin) <= 2_000_000
    assert start().upload(100_000).reason == "over_budget"


def test_it_draws_in_blocks_and_gives_back_what_is_left_at_a_stop(replica, redis, origin):
    admin = f"127.0.0.1:{free_port()}"
    first = replica(redis.url, "--admin", admin, budget="10MB")
    assert {first.upload(100).status for _ in range(200)} == {200}
    metrics = urllib.request.urlopen(f"http://{admin}/metrics").read().decode().splitlines()
    assert {"weir_ledger_up 1", "weir_ledger_draws_total 1"} <= set(metrics)
    first.close()
    second = replica(redis.url, budget="10MB")
    assert second.upload(9_990_000).reason == "over_budget"
    assert second.upload(9_900_000).status == 200


def test_a_period_refills_it(replica, redis):
    gateway = replica(redis.url, budget="5kB/second")
    assert spend_all(gateway).reason == "over_budget"
    eventually(lambda: gateway.upload(4000).status == 200)
    eventually(lambda: redis.ask("KEYS", "*") == "weir:ledger")


def test_names_and_tokens_are_shared_and_each_client_has_its_own(fleet, redis, keep):
    usage = json.dumps({"usage": {"input_tokens": 10, "output_tokens": 90}}).encode()
    origin = keep(HttpOrigin(lambda _: reply(usage)))
    api = f"http://api.test:{origin.port}"
    wild = {"host": f"*.ok.test:{origin.port}", "name_budget": "3/hour"}
    fleet.policy("same", wild, {"preset": "anthropic", "url": api, "token_budget": "450/day"})
    fleet.add("a", "same")
    fleet.add("b", "same")
    replicas = [fleet.start("--ledger", redis.url) for _ in range(2)]

    def visit(at, name, client="a"):
        return replicas[at].ask(f"http://{name}.ok.test:{origin.port}/", fields=[login(client)])

    def call(at, client="a"):
        body = {"model": "m", "max_tokens": 90}
        return replicas[at % 2].post(f"{api}/v1/messages", body, [login(client)]).status

    told = [visit(0, "x"), visit(1, "y"), visit(0, "z"), visit(1, "w"), visit(1, "x")]
    assert [each.reason for each in told] == [None, None, None, "over_budget", None]
    assert visit(1, "w", "b").status == 200
    origin.forget()
    statuses = [call(at) for at in range(8)]
    # The last of the budget may lie in either replica's block.
    assert statuses[:4] + sorted(statuses[4:6]) + statuses[6:] == [200] * 5 + [403] * 3
    assert (call(0, "b"), len(origin.heads)) == (200, 6)
    assert "ok.test" not in redis.ask("KEYS", "*")


@pytest.mark.parametrize("how", ["down", "hung"])
def test_out_of_reach_it_refuses_budgeted_traffic_and_recovers(replica, redis, origin, how):
    gateway = replica(redis.url)
    assert gateway.upload(60_000).status == 200
    redis.close() if how == "down" else redis.process.send_signal(signal.SIGSTOP)
    gateway.log.one({"event.action": "ledger-unavailable"})
    told = gateway.upload()
    assert (told.status, told.reason) == (503, "over_budget")
    assert b"the ledger cannot be used" in told.body
    late = replica(redis.url)
    assert (gateway.read().status, late.read().status, late.upload().status) == (200, 200, 503)
    assert arrived(origin) == 60_000

    redis.start() if how == "down" else redis.process.send_signal(signal.SIGCONT)
    for each in (gateway, late):
        eventually(lambda each=each: each.upload().status == 200)
    assert gateway.upload(60_000).status == 403


@pytest.mark.parametrize("how", ["flushed", "restored from an old copy", "while weir was down"])
def test_lost_data_is_noticed_and_refuses_until_it_is_accepted(
    replica, redis, origin, resolver, how
):
    gateway = replica(redis.url)
    shutil.copytree(redis.folder / "appendonlydir", redis.folder / "copy")
    assert spend_all(gateway).status == 403
    sent = arrived(origin)
    if how == "restored from an old copy":
        redis.close()
        shutil.rmtree(redis.folder / "appendonlydir")
        (redis.folder / "copy").rename(redis.folder / "appendonlydir")
        redis.start()
    elif how == "flushed":
        redis.ask("FLUSHALL")
    else:
        gateway.close()
        redis.ask("FLUSHALL")
        flags = ["--ledger", redis.url]
        gateway = Serve(gateway.state.parent, resolver.endpoint, gateway.policy, flags)
    with contextlib.closing(gateway):
        eventually(lambda: b"has lost data" in upload(gateway, origin, 5000).body)
        new = replica(redis.url)
        assert (b"has lost data" in new.upload().body, new.read().status) == (True, 200)
        assert arrived(origin) == sent

        run(WEIR, "ledger", "accept", "--ledger", redis.url, check=True)
        for each in (gateway, new):
            eventually(lambda each=each: upload(each, origin, 5000).status == 200)


def test_a_server_that_may_evict_is_not_used(replica, redis):
    redis.ask("CONFIG", "SET", "maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")
    gateway = replica(redis.url)
    assert b"noeviction" in gateway.upload().body
    redis.ask("CONFIG", "SET", "maxmemory-policy", "noeviction")
    eventually(lambda: gateway.upload().status == 200)


def test_a_full_server_is_not_taken_for_sound(replica, redis):
    redis.ask("CONFIG", "SET", "maxmemory", "1")
    gateway = replica(redis.url)
    assert b"OOM" in gateway.upload().body
    assert gateway.log.find({"event.action": "ledger-available"}) == []
    redis.ask("CONFIG", "SET", "maxmemory", "0")
    eventually(lambda: gateway.upload().status == 200)


def test_a_slow_ledger_refuses_nothing_under_a_short_period(replica, redis, keep):
    def delay(near):
        with socket.create_connection(("127.0.0.1", redis.port)) as far:
            while asked := near.recv(1 << 20):
                far.sendall(asked)
                time.sleep(0.25)
                near.sendall(far.recv(1 << 20))

    gateway = replica(f"redis://127.0.0.1:{keep(TcpOrigin(delay)).port}", budget="1MB/second")
    gateway.log.one({"event.action": "ledger-available"})
    assert gateway.upload().status == 200


def test_a_password_and_tls(replica, authority, keep, tmp_path, monkeypatch):
    def start(name):
        return keep(Redis(tmp_path, certificate=authority.certify(name), password="p@ss/word"))

    port, trust = start("127.0.0.1").port, ["--ledger-ca", authority.path]
    monkeypatch.setenv("LEDGER", f"rediss://:p%40ss%2Fword@127.0.0.1:{port}/3")
    other = f"rediss://:p%40ss%2Fword@127.0.0.1:{start('other.test').port}"
    failing = {
        b"TLS": replica("env:LEDGER"),
        b"mismatch": replica(other, *trust),
        b"WRONGPASS": replica(f"rediss://:guess-word@127.0.0.1:{port}", *trust),
        b"NOAUTH": replica(f"rediss://127.0.0.1:{port}", *trust),
    }
    for cause, gateway in failing.items():
        assert cause in gateway.upload().body
        assert "word@" not in gateway.errors + gateway.log.path.read_text()
    assert replica("env:LEDGER", *trust).upload().status == 200


def test_a_tunnel_is_cut_at_the_shared_budget(serve, redis, keep):
    sink = keep(Sink())
    rule = {"host": f"ok.test:{sink.port}", "protocol": "tcp", "upload_budget": "1MB"}
    for turn, total in enumerate((700_000, 1_000_000), 1):
        gateway = serve(rule, flags=["--ledger", redis.url])
        client = gateway.client()
        assert client.connect(rule["host"]).status == 200
        with contextlib.suppress(OSError):
            client.send(b"z" * 700_000).socket.shutdown(socket.SHUT_WR)
            client.rest()
        # A gateway that is stopped drops what a slow origin has not yet read.
        eventually(lambda turn=turn: sink.closed == turn)
        assert len(sink.received) == total
        gateway.close()
