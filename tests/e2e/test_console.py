"""weir console, in a real browser and against those who must not use it."""

import http.client
import json
import subprocess
from urllib.parse import urlsplit

import pytest

from support.browser import Browser
from support.common import WEIR, eventually, free_port, run
from support.keys import github_token
from support.origins import HttpOrigin
from support.wire import request

pytestmark = pytest.mark.plain_build
MARKUP = "<img/src=x/onerror=document.title='broken'><script>document.title='broken'</script>"


class Console:
    def __init__(self, *command, **options):
        self.process = subprocess.Popen(
            [*map(str, command)], stdout=subprocess.PIPE, text=True, **options
        )
        self.url = self.process.stdout.readline().strip()
        self.port, self.path = urlsplit(self.url).port, urlsplit(self.url).path

    def ask(self, method, path, **fields):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=20)
        connection.request(
            method, path, headers={k.replace("_", "-"): v for k, v in fields.items()}
        )
        response = connection.getresponse()
        response.text = response.read().decode()
        return response

    def close(self):
        self.process.terminate()
        assert self.process.wait(10) == 0
        self.process.stdout.close()


@pytest.fixture
def browser(tmp_path, keep):
    return keep(Browser(tmp_path / "browser"))


def console_of(user, keep):
    user.command("")
    return keep(Console(user.binary, "console", **user.options))


def test_a_person_answers_and_quarantines_from_the_page(user, browser, keep):
    origin = keep(HttpOrigin())
    url = f"http://ok.test:{origin.port}"
    console = console_of(user, keep)
    browser.open(console.url)
    with user.shell(*user.policy(upload_budget="1MB"), "--ask", "--name", "agent") as shell:
        browser.expect("#sandboxes", "agent")
        shell.start(f"curl -sS {url}/first")
        assert "paths: [/first]" in browser.expect("#questions", f"GET {url}/first")
        assert (browser.run("document.title"), origin.targets) == ("(1) weir", [])
        browser.click("Once")
        assert shell.output() == "hello"
        browser.expect("#log", "question-approved")

        # By keyboard alone: to the question, past "Any path" and "Once", to "For 10 min".
        shell.start(f"curl -sS {url}/second")
        browser.expect("#questions", "/second")
        browser.press("q", "Tab", "Tab", "Tab")
        eventually(lambda: browser.run("document.activeElement.ariaDisabled") == "false")
        browser.press("Enter")
        assert shell.output() == "hello"
        browser.expect("#said", "for 600 s")

        shell.start(f"curl -sS {url}/third")
        browser.expect("#questions", "/third")
        browser.click("Reject")
        assert "rejected" in shell.output()
        shell(f"curl -sS -d {github_token()} http://paste.test/new")
        assert "POST http://paste.test/new" in browser.expect("#alerts", "in body: blocked")
        assert "0 B of" not in browser.expect("#sandboxes", " of 1MB")

        browser.click("Quarantine agent")
        browser.expect("#sandboxes", "quarantined")
        assert "QUARANTINED" in user.weir("ps").stdout
        browser.click("Release agent")
        user.log.one({"event.action": "sandbox-released"})
    assert origin.targets == ["/first", "/second"]
    assert browser.complaints == []
    loaded = {each["request"]["url"] for each in browser.parameters_of("Network.requestWillBeSent")}
    assert all(address.startswith(console.url) for address in loaded), loaded
    assert browser.call("Storage.getCookies")["cookies"] == []


def test_a_button_that_has_just_appeared_takes_no_click(user, browser, keep):
    browser.open(console_of(user, keep).url)
    browser.run("""new MutationObserver(() => document.querySelector('#questions button')?.click())
        .observe(document.querySelector('#questions'), {childList: true})""")
    with user.shell("--ask") as shell:
        shell.start("curl -sS -m 3 http://new.test/")
        browser.expect("#questions", "new.test")
        shell.output()
        assert len(user.pending()) == 1


def test_an_old_log_is_read_only_and_its_text_stays_text(serve, browser, keep):
    gateway = serve("ok.test")
    gateway.ask(f"http://refused.test/{MARKUP}")
    gateway.ask("http://other.test/plain")
    gateway.log.expect({"event.action": "http"}, 2)
    record = json.loads(gateway.log.path.read_text().splitlines()[-1])
    record |= {"container": {"name": MARKUP + "\u202e\x1b", "id": MARKUP}, "rule": {"name": MARKUP}}
    record["weir"]["purl"] = "pkg:npm/left-pad@1.3.0"
    old = gateway.log.path.with_name("old.jsonl")
    old.write_text(gateway.log.path.read_text() + json.dumps(record) + "\n")
    console = keep(Console(WEIR, "console", "--log", old))
    browser.open(console.url)

    assert f"GET http://refused.test/{MARKUP}" in browser.expect("#log", MARKUP)
    assert "\u202e" not in browser.expect("#sandboxes", MARKUP)
    browser.expect("#packages", "pkg:npm/left-pad@1.3.0")
    browser.expect("#status", "read-only")
    assert (
        browser.run(
            "document.querySelectorAll('main img, main script, button.action:not([hidden])').length"
        )
        == 0
    )
    assert browser.run("document.title") == "weir"
    assert console.ask("POST", console.path + "quarantine?id=x").status == 403

    browser.press("/", *"REFUSED.t")
    eventually(lambda: browser.run("document.querySelectorAll('#log tr').length") == 1)
    assert "refused.test" in browser.text("#log")
    assert browser.complaints == []


def test_it_has_a_light_and_a_dark_theme(serve, browser, keep):
    browser.open(keep(Console(WEIR, "console", "--log", serve().log.path)).url)
    browser.expect("#log", "gateway-started")

    def brightness(system, chosen):
        browser.call(
            "Emulation.setEmulatedMedia",
            features=[{"name": "prefers-color-scheme", "value": system}],
        )
        return browser.run(f"""theme.value = '{chosen}'; theme.dispatchEvent(new Event('change'));
            +getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]""")

    assert brightness("light", "") == brightness("dark", "light") > 200
    assert brightness("dark", "") == brightness("light", "dark") < 50


def test_a_flood_of_records_leaves_a_page_of_rows_and_the_alert(serve, browser, keep):
    origin = keep(HttpOrigin())
    gateway = serve(f"ok.test:{origin.port}")
    browser.open(keep(Console(WEIR, "console", "--log", gateway.log.path)).url)
    client, url = gateway.client(), f"http://ok.test:{origin.port}"
    gateway.ask(f"{url}/{github_token()}")
    for number in range(3000):
        client.ask(request(f"{url}/{number}/"))
    browser.expect("#log tr", "/2999/")
    assert browser.run("document.querySelectorAll('#log tr').length") == 200
    browser.expect("#sandboxes", "3,000")
    browser.expect("#alerts", "in path: blocked")
    browser.run("older.click()")
    browser.expect("#log tr", "/2799/")


def test_only_the_token_from_its_own_page_is_heard(user, keep):
    console = console_of(user, keep)
    with user.shell("--ask") as shell:
        shell("curl -sS -m 0.5 http://new.test/")
        (question,) = user.pending()
        approve = f"approve?id={question['id']}&for=life"
        own = f"127.0.0.1:{console.port}"
        for method, path, fields, status in [
            ("GET", "/", {}, 401),
            ("GET", "/state", {"Cookie": f"token={console.path.strip('/')}"}, 401),
            ("POST", f"/{'0' * 32}/{approve}", {}, 401),
            ("GET", console.path + approve, {}, 404),
            ("POST", console.path + approve, {"Host": f"rebound.test:{console.port}"}, 403),
            ("POST", console.path + approve, {"Origin": "http://127.0.0.1:1"}, 403),
            ("POST", console.path + approve, {"Origin": "null"}, 403),
            ("GET", console.path + "state", {"Sec_Fetch_Site": "same-site"}, 403),
        ]:
            response = console.ask(method, path, **fields)
            assert (response.status, "new.test" in response.text) == (status, False), (path, fields)
            assert "default-src 'none'" in response.getheader("Content-Security-Policy")
        assert len(user.pending()) == 1
        assert console.ask("POST", console.path + approve, Origin=f"http://{own}").status == 200
        assert user.pending() == []


@pytest.mark.parametrize("address", ["0.0.0.0:0", "[::]:0", "192.0.2.1:80"])
def test_it_listens_only_on_loopback(address, tmp_path):
    done = run(WEIR, "console", "--listen", address, "--state", tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert "only on loopback" in done.stderr


def test_no_rule_leads_a_wrapped_program_to_it(user, keep):
    console, service = console_of(user, keep), keep(HttpOrigin())
    hosts = ["host.weir.internal", "loopback.test"]
    rules = [
        {"host": host, "ports": [console.port, service.port], "protocol": "tcp"} for host in hosts
    ]
    with user.shell(*user.policy(*rules)) as shell:
        for host in hosts:
            curl = f"curl -sS --noproxy '*' -H 'Host: 127.0.0.1:{console.port}' http://{host}"
            assert shell(f"{curl}:{service.port}/") == "hello"
            assert shell(f"{curl}:{console.port}{console.path}state").startswith("curl: (")
    assert console.ask("GET", console.path + "state").status == 200


def test_neither_a_container_nor_a_page_that_it_publishes_reaches_it(launcher, browser, keep):
    console, service = keep(Console(*launcher.command("console"))), keep(HttpOrigin())
    rule = {"host": "host.weir.internal", "ports": [console.port, service.port], "protocol": "tcp"}
    port = free_port()
    script = "echo page > /tmp/index.html; httpd -f -p 8000 -h /tmp"
    name = launcher.start("--allow", json.dumps(rule), "-p", f"{port}:8000", script=script)
    curl = ["curl", "-sS", "--noproxy", "*", "-H", f"Host: 127.0.0.1:{console.port}"]
    assert (
        launcher.inside(name, *curl, f"http://host.weir.internal:{service.port}/").stdout == "hello"
    )
    assert (
        launcher.inside(
            name, *curl, f"http://host.weir.internal:{console.port}{console.path}state"
        ).stdout
        == ""
    )

    # Even if it has learnt the token.
    browser.open(f"http://127.0.0.1:{port}/")
    browser.expect("body", "page")
    attack = f"{console.url}quarantine?id={name}"
    assert (
        browser.run(f"fetch('{console.url}state').then(() => 'read', () => 'failed')") == "failed"
    )
    browser.run(f"fetch('{attack}', {{method: 'POST', mode: 'no-cors'}}).catch(() => 0)")
    browser.run(f"document.body.innerHTML = '<form method=post action={attack}>'")
    browser.run("document.forms[0].submit()")
    browser.expect("body", "no other page may use the console")
    assert launcher.sandboxes()[name]["STATE"] == "sealed"

    browser.open(console.url)
    browser.click(f"Quarantine {name}")
    eventually(lambda: launcher.engine.inspect(name)["State"]["Paused"])
