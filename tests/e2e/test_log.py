import json
import resource
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

from support.common import WEIR, eventually, run
from support.origins import HttpOrigin, TcpOrigin, echo, reply
from support.wire import request


def test_a_request_has_the_fields_that_a_soc_needs_and_no_secret(serve, keep):
    origin = keep(HttpOrigin(lambda asked: reply(b"SECRET", fields=["Set-Cookie: SECRET"])))
    gateway = serve({"host": "ok.test", "ports": origin.port, "query": {"state": "open"}})
    fields = ["User-Agent: agent/1", "Authorization: SECRET", "Cookie: SECRET", "Content-Length: 6"]
    asked = request(
        f"http://ok.test:{origin.port}/a?state=open&key=SECRET", "POST", fields, "SECRET"
    )
    assert gateway.client().ask(asked).status == 200
    assert gateway.ask("http://user:SECRET@ok.test/").status == 400
    assert gateway.ask("http://no.test/?SECRET").status == 403
    record = gateway.log.expect({"event.action": "http"}, 3)[0]
    age = datetime.now(UTC) - datetime.fromisoformat(record.pop("@timestamp"))
    assert 0 <= age.total_seconds() < 60
    assert record.pop("event.duration") > 0
    assert record.pop("source.port") > 0
    assert (len(record.pop("weir.previous")), len(record.pop("weir.seal"))) == (16, 32)
    assert record.pop("rule.name").endswith("policy.yaml:3")
    # Whichever record ends a batch has a checkpoint.
    record = {key: value for key, value in record.items() if not key.startswith("weir.checkpoint.")}
    assert record == {
        "ecs.version": "8.11.0",
        "weir.schema": 1,
        "event.sequence": 3,
        "event.kind": "event",
        "event.action": "http",
        "event.category": ["network"],
        "event.type": ["connection", "allowed"],
        "event.outcome": "success",
        "source.ip": "127.0.0.1",
        "source.bytes": len(asked),
        "destination.domain": "ok.test",
        "destination.ip": "127.0.0.1",
        "destination.port": origin.port,
        "destination.bytes": len(reply(b"SECRET", fields=["Set-Cookie: SECRET"])),
        "http.request.method": "POST",
        "http.response.status_code": 200,
        "url.scheme": "http",
        "url.path": "/a",
        "url.query": "state=open&key=*",
        "user_agent.original": "agent/1",
    }
    assert "SECRET" not in gateway.log.path.read_text()
    assert gateway.log.path.stat().st_mode & 0o077 == 0


def test_log_query_keeps_the_values(serve):
    gateway = serve("ok.test", log_query=True)
    gateway.ask("http://no.test/?key=value")
    assert gateway.log.one({"event.action": "http"})["url.query"] == "key=value"


def test_every_request_of_every_thread_has_one_numbered_record(serve, keep):
    origin = keep(HttpOrigin())
    gateway = serve(f"ok.test:{origin.port}", flags=["--threads", "4"])

    def fetch(number):
        client = gateway.client()
        for i in range(100):
            assert client.ask(request(f"http://ok.test:{origin.port}/{number}/{i}")).status == 200

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(fetch, range(16)))
    gateway.close()
    records = gateway.log.all()
    assert [record["event.sequence"] for record in records] == list(range(1, len(records) + 1))
    logged = sorted(record["url.path"] for record in gateway.log.find({"event.action": "http"}))
    assert logged == sorted(origin.targets)
    assert len(logged) == 1600
    assert records[-1]["event.action"] == "gateway-stopped"


def test_an_open_tunnel_is_logged_while_it_lasts_and_at_a_stop(serve, keep):
    where = f"ok.test:{keep(TcpOrigin(echo)).port}"
    gateway = serve({"host": where, "protocol": "tcp"})
    client = gateway.client()
    client.connect(where)
    assert client.send("abc").exactly(3) == b"abc"
    eventually(lambda: "start" in gateway.log.all()[-1]["event.type"])
    gateway.close()
    start, end = (record for record in gateway.log.all() if record["event.action"] == "tunnel")
    assert start["event.id"] == end["event.id"]
    assert (end["event.type"][-1], end["source.bytes"]) == ("end", 3)


def test_nothing_passes_while_the_log_cannot_be_written(serve, keep):
    origin = keep(HttpOrigin())
    url = f"http://ok.test:{origin.port}"
    gateway = serve(f"ok.test:{origin.port}")

    def limit_file_size(size):
        resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    limit_file_size(gateway.log.path.stat().st_size + 10)
    eventually(lambda: gateway.ask("http://no.test/").status == 503)
    assert gateway.ask(f"{url}/no").reason == "log_unavailable"
    assert gateway.client().connect(f"ok.test:{origin.port}").reason == "log_unavailable"
    assert "status: SERVFAIL" in gateway.dig("ok.test")
    assert "cannot write the request log" in gateway.errors
    limit_file_size(resource.RLIM_INFINITY)
    eventually(lambda: gateway.ask(f"{url}/yes").status == 200)
    assert origin.targets == ["/yes"]
    gateway.log.one({"url.path": "/no", "event.reason": "log_unavailable"})


def test_weir_logs(serve, keep):
    origin = keep(HttpOrigin())
    gateway = serve(f"ok.test:{origin.port}")
    gateway.ask(f"http://ok.test:{origin.port}/yes")
    gateway.ask("http://no.test/\xc2\x9b2J\xff")
    gateway.log.expect({"event.action": "http"}, 2)

    def logs(*flags):
        return run(WEIR, "logs", "--log", gateway.log.path, *flags, check=True).stdout

    allowed, denied = logs().splitlines()[-2:]
    assert f"allowed  http    GET http://ok.test:{origin.port}/yes  200" in allowed
    assert "DENIED   http    GET http://no.test/\\xc2\\x9b2J\ufffd  host_not_allowed" in denied
    assert logs("--denied") == denied + "\n"
    assert logs("--json") == gateway.log.path.read_text()
    assert json.loads(logs("--json", "--denied"))["destination"]["domain"] == "no.test"


def test_weir_logs_follows(serve, tmp_path):
    gateway = serve("ok.test")
    shown = tmp_path / "shown"
    with shown.open("w") as out:
        command = [WEIR, "logs", "-f", "--denied", "--log", gateway.log.path]
        follower = subprocess.Popen(command, stdout=out)
    try:
        for name in ("first.test", "second.test"):
            gateway.ask(f"http://{name}/")
            eventually(lambda name=name: name in shown.read_text())
    finally:
        follower.terminate()
        follower.wait()
    assert len(shown.read_text().splitlines()) == 2


def test_a_removed_log_is_made_anew(serve):
    gateway = serve("ok.test")
    gateway.log.path.unlink()
    gateway.ask("http://no.test/")
    eventually(gateway.log.path.exists)
    assert gateway.log.one({"event.action": "http"})["event.sequence"] == 4
