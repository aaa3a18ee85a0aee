"""Reading the log: filters, terminals, OCSF, reports, the docs' recipes, and /metrics."""

import html.parser
import json
import os
import pty
import re
import resource
import subprocess

import pytest

from support.common import ROOT, WEIR, eventually, free_port, run
from support.keys import github_token
from support.origins import HttpOrigin, reply
from support.wire import Client, request


@pytest.fixture
def busy(serve, keep):
    """A gateway that has seen two clients, an upload, refusals, an alert and a look-up."""
    origin = keep(HttpOrigin(lambda _: reply(bytes(3000))))
    admin = free_port()
    gateway = serve(f".ok.test:{origin.port}", flags=["--admin", f"127.0.0.1:{admin}"])
    gateway.admin = admin
    url = f"http://ok.test:{origin.port}"
    gateway.ask(f"{url}/up", "POST", ["Content-Length: 5000"], "z" * 5000)
    gateway.ask(f"{url}/{github_token()}")
    gateway.ask("http://no.test/<script>\xc2\x9b31m\xe2\x80\xae")
    gateway.client(source="127.0.0.2").ask(request(f"http://a.ok.test:{origin.port}/other"))
    gateway.client().connect("no.test:22")
    gateway.dig("<img/src=x>.test")
    gateway.log.one({"event.action": "dns"})
    gateway.weir = lambda *words: run(WEIR, *words, "--log", gateway.log.path, check=True).stdout
    return gateway


def test_filters(busy):
    def count(*flags):
        return len(busy.weir("logs", *flags).splitlines())

    assert [count("--denied"), count("--allowed"), count("--alerts")] == [4, 2, 1]
    assert [count("--host", host) for host in ("OK.test", ".ok.test", "no.test:22")] == [2, 3, 1]
    assert count("--sandbox", "127.0.0.2") == 1
    assert count("--sandbox", "127.0.0.1", "--allowed") == 1
    assert [count("--since", "1h"), count("--until", "1h"), count("--since", "2999-01-01")] == [
        8,
        0,
        0,
    ]
    middle = busy.log.all()[4]["@timestamp"]
    assert 0 < count("--since", middle) < 8
    assert run(WEIR, "logs", "--since", "yesterday", "--log", busy.log.path).returncode == 2


def on_a_terminal(*command, **variables):
    ours, theirs = pty.openpty()
    env = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **variables}
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=env):
        os.close(theirs)
        shown = run("cat", stdin=ours).stdout
    os.close(ours)
    return shown


def test_colour_is_for_terminals_and_never_a_sandboxs_own(busy):
    command = [WEIR, "logs", "--log", busy.log.path]
    coloured, plain = on_a_terminal(*command), busy.weir("logs")
    assert "\x1b[1;31mDENIED" in coloured
    assert re.sub(r"\x1b\[[\d;]+m", "", coloured) == plain == on_a_terminal(*command, NO_COLOR="1")
    assert all(line.isprintable() for line in plain.splitlines())
    assert len({re.search("DENIED|allowed", line).start() for line in plain.splitlines()[2:]}) == 1


def test_ocsf(busy):
    events = [json.loads(line) for line in busy.weir("logs", "--format", "ocsf").splitlines()]
    wanted = [600203, 600299, 400206, 400203, 400203, 400203, 400105, 400306]
    assert [event["type_uid"] for event in events] == wanted
    upload, alert = events[2:4]
    assert (upload["http_request"]["url"]["path"], upload["http_response"]["code"]) == ("/up", 200)
    assert (upload["action_id"], upload["traffic"]["bytes_out"] > 5000) == (1, True)
    assert abs(upload["time"] / 1000 - busy.log.path.stat().st_mtime) < 60
    assert (alert["action_id"], alert["is_alert"], alert["status_code"]) == (
        2,
        True,
        "secret_found",
    )
    assert events[-1]["rcode_id"] == 3


def test_report(busy, tmp_path):
    text = busy.weir("report")
    assert "1 allowed, 4 refused, 1 alert," in text
    assert re.search(r"1 +5\.0 KiB +3\.0 KiB  ok.test", text)
    assert "1  github-token in path, to ok.test: blocked" in text
    assert "2  no.test: host_not_allowed" in text
    assert "no.test" not in busy.weir("report", "--sandbox", "127.0.0.2")

    busy.weir("report", "--html", page := tmp_path / "report.html")
    tags, words = [], []
    parser = html.parser.HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.append(tag), words.append
    parser.feed(page.read_text())
    assert (tags.count("svg"), {"img", "script", "link"} & set(tags)) == (4, set())
    assert "<img/src=x>.test: host_not_allowed" in words


@pytest.mark.plain_build
def test_a_long_log_is_reported_in_bounded_memory_with_progress(busy, tmp_path):
    model = busy.log.path.read_text().splitlines()[2] + "\n"
    with (long := tmp_path / "long.jsonl").open("w") as log:
        for number in range(200_000):
            log.write(model.replace("ok.test", f"{'h' * 200}{number}.test"))
    limited = ["prlimit", "--data=60000000", WEIR, "report", "--log", long]
    shown = on_a_terminal(*limited)
    assert re.search(r"100000 records, \d\d%", shown)
    assert "200000 allowed" in shown
    assert re.search(r"199950 .* \(others\)", shown)


def test_each_recipe_in_the_docs_gives_an_answer(busy):
    page = (ROOT / "docs/log.md").read_text().partition("## Recipes")[2]
    recipes = re.findall(r"^(weir logs .*)\n# (.*)$", page, re.MULTILINE)
    assert len(recipes) >= 5
    for recipe, example in recipes:
        script = recipe.replace("weir logs", f"{WEIR} logs --log {busy.log.path}")
        first = run("bash", "-o", "pipefail", "-c", script, check=True).stdout.splitlines()[0]
        assert "null" not in first
        assert len(first.split()) == len(example.split()), (recipe, first)


def check_metrics(port):
    text = Client(port).ask(request("http://admin/metrics").replace("http://admin", "", 1)).body
    done = run("promtool", "check", "metrics", input=text.decode())
    assert (done.returncode, done.stdout + done.stderr) == (0, "")
    return dict(line.rsplit(" ", 1) for line in text.decode().splitlines() if line[0] != "#")


def health(port):
    return run("curl", "-s", f"http://127.0.0.1:{port}/healthz").stdout


def test_metrics_and_health(busy):
    before = check_metrics(busy.admin)
    refused = 'weir_requests_total{action="http",verdict="denied",reason="host_not_allowed"}'
    assert (before[refused], before["weir_alerts_total"], before["weir_log_available"]) == (
        "1",
    ) * 3
    assert before['weir_request_duration_seconds_count{action="http"}'] == "4"
    assert int(before["weir_sent_bytes_total"]) > 5000
    held = [busy.client() for _ in range(20)]
    assert {client.ask(request(f"http://n{n}.test/")).status for n, client in enumerate(held)} == {
        403
    }
    after = check_metrics(busy.admin)
    assert (after.keys(), after[refused]) == (before.keys(), "21")
    assert int(after["weir_open_connections"]) >= 20

    assert health(busy.admin) == "ok\n"
    size = busy.log.path.stat().st_size
    resource.prlimit(busy.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
    busy.ask("http://no.test/")
    eventually(lambda: health(busy.admin) == "log_unavailable\n")
    resource.prlimit(busy.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    eventually(lambda: health(busy.admin) == "ok\n")


def test_the_admin_port_is_closed_to_clients_of_the_proxy(serve):
    admin = free_port()
    gateway = serve(f"127.0.0.1:{admin}", flags=["--admin", f"127.0.0.1:{admin}"])
    assert gateway.ask(f"http://127.0.0.1:{admin}/healthz").reason == "private_address"
    assert health(admin) == "ok\n"


def test_the_shared_gateway_has_metrics_rotation_and_a_sealed_log(cold_launcher):
    admin = free_port()
    launcher = cold_launcher.up("--admin", f"127.0.0.1:{admin}", "--log-max-size", "4kB")
    sandbox = launcher.start()
    launcher.inside(sandbox, "curl", "-s", "http://no.test/[1-12]")
    assert check_metrics(admin)["weir_sandboxes"] == "1"
    key = (launcher.state / "seal.key").read_bytes().strip()
    assert key not in run("docker", "export", sandbox, text=False, check=True).stdout
    launcher.weir("down", check=True)
    assert health(admin) == ""
    assert launcher.log.path.with_suffix(".jsonl.1").exists()
    assert len(launcher.weir("logs", "--sandbox", sandbox, "--denied").stdout.splitlines()) == 12
    assert run(WEIR, "logs", "verify", "--state", launcher.state).returncode == 0
