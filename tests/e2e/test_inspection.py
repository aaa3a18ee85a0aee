"""What passes through opened TLS, in each pairing of HTTP/1.1 and HTTP/2."""

import hashlib
import os
import subprocess
import threading
import time

import pytest

from support.common import SANITIZED, eventually
from support.origins import CutShort, HttpOrigin, Streamed, reply
from support.site import VERSIONS


def test_each_request_is_judged_and_logged(site):
    rule = {"methods": ["GET"], "paths": ["/open/**"], "query": {"v": "1"}}
    web = site(rule=rule)
    version = web.curl("/open/a?v=1&key=abc", "-w", " %{http_version}").stdout
    assert version == ("hello 2" if web.protocol == "h2" else "hello 1.1")
    assert web.ask("/open/a?v=1", "DELETE").reason == "method_not_allowed"
    assert web.ask("/shut?v=1").reason == "path_not_allowed"
    assert web.ask("/open/a?v=2").reason == "path_not_allowed"
    assert web.ask("/open/../shut?v=1").reason == "bad_request"
    assert web.ask("/open/a?v=1", body=b"x").reason == "body_not_allowed"
    assert "name_mismatch" in web.curl("/open/a?v=1", "-H", "Host: other.test").stdout
    assert web.origin.targets == ["/open/a?v=1&key=abc"]
    record = web.gateway.log.one({"http.response.status_code": 200})
    assert (record["url.scheme"], record["url.query"]) == ("https", "v=1&key=*")
    assert record["tls.client.server_name"] == "ok.test"
    web.gateway.log.expect({"event.action": "http"}, 7)
    assert not web.gateway.log.find({"event.action": "tunnel"})


def test_an_override_cannot_get_round_a_method_rule(site):
    web = site(rule={"methods": ["GET", "POST"]})
    for name in ("x-http-method-override", "x-http-method", "x_method_override"):
        assert web.ask("/no", "POST", [(name, "delete")]).reason == "method_not_allowed"
    assert web.ask("/no?_method=PUT", "POST").reason == "method_not_allowed"
    fields = [("x-http-method-override", "GET"), ("x-original-url", "/admin")]
    late = [("x-http-method-override", "PUT")]
    assert web.ask("/yes", "POST", fields, b"q", late).status == 200
    [arrived] = web.origin.requests
    assert (arrived.target, arrived.trailers) == ("/yes", {})
    assert "x-original-url" not in arrived.fields


def test_nothing_is_added_upstream(site):
    web = site()
    web.curl("/", "-A", "agent/1", "-H", "Cookie: a=1; b=2", "-H", "Proxy-Authorization: x")
    wanted = {"host": web.where, "user-agent": "agent/1", "accept": "*/*", "cookie": "a=1; b=2"}
    assert web.origin.requests[0].fields == wanted


def test_trailers_pass_both_ways(site):
    web = site(lambda request: Streamed([bytes(request.body)], trailers=["x-sum: back"]))
    response = web.ask("/", "POST", body=b"data", trailers=[("x-sum", "out")])
    assert (response.body, response.trailers) == (b"data", {"x-sum": "back"})
    assert web.origin.requests[0].trailers == {"x-sum": "out"}


def test_head_ranges_and_empty_replies(site):
    def respond(request):
        if request.fields.get("range") == "bytes=1-3":
            return reply(b"ell", "206 Partial Content", ["Content-Range: bytes 1-3/5"])
        return {"/none": reply(b"", "204 No Content"), "/empty": Streamed([])}.get(
            request.target, reply()
        )

    web = site(respond)
    assert "content-length: 5" in web.curl("/", "-I").stdout.lower()
    assert web.curl("/", "-r", "1-3", "-w", " %header{content-range}").stdout == "ell bytes 1-3/5"
    assert web.curl("/none", "-w", "%{http_code} %{exitcode}").stdout == "204 0"
    assert web.curl("/empty", "-m", "5", "-w", "%{http_code} %{exitcode}").stdout == "200 0"


def test_expect_continue(site):
    web = site(rule={"methods": ["PUT"], "paths": ["/yes"]})
    put = ["-X", "PUT", "-d", "data", "-H", "Expect: 100-continue", "--expect100-timeout", "60"]
    assert web.curl("/yes", *put, "-m", "20").stdout == "hello"
    assert "path_not_allowed" in web.curl("/no", *put, "-m", "20").stdout
    assert [(r.target, r.body) for r in web.origin.heads] == [("/yes", b"data")]


def test_a_refusal_reaches_a_client_that_is_still_uploading(site):
    web = site(rule={"methods": ["GET"]})
    upload = ["--data-binary", "@-", "-H", "Expect:"]
    assert "method_not_allowed" in web.curl("/", *upload, input="x" * (8 << 20)).stdout
    assert web.curl("/yes").stdout == "hello"
    assert web.origin.targets == ["/yes"]


def test_each_event_arrives_before_the_next_is_made(site):
    seen = threading.Semaphore(0)

    def events():
        for number in range(3):
            yield f"data: {number}\n\n".encode()
            assert seen.acquire(timeout=20)

    web = site(lambda _: Streamed(events(), ["content-type: text/event-stream"]))
    if web.protocol == "h2":
        client = web.http2()
        stream = client.begin("/")
    else:
        client = web.http1().send(f"GET / HTTP/1.1\r\nHost: {web.where}\r\n\r\n")
        client.head()
    for number in range(3):
        wanted = f"data: {number}\n\n".encode()
        if web.protocol == "h2":
            while stream not in client.responses or wanted not in client.responses[stream].body:
                client.pump()
        else:
            assert client.chunk() == wanted
        seen.release()


def test_large_bodies_pass_intact_in_bounded_memory(site, tmp_path):
    data = os.urandom(1 << 20) * 96
    web = site(lambda request: Streamed([bytes(request.body)]))
    (tmp_path / "out").write_bytes(data)
    idle = web.gateway.memory_kib()
    slowly = ["--limit-rate", "200M", "-o", tmp_path / "back"]
    assert web.curl("/", "-T", tmp_path / "out", *slowly).returncode == 0
    assert hashlib.sha1((tmp_path / "back").read_bytes()).digest() == hashlib.sha1(data).digest()
    assert SANITIZED or web.gateway.memory_kib() - idle < 40 * 1024


def test_a_client_that_does_not_read_holds_the_origin_back(site):
    made = []

    def endless():
        for _ in range(4096):
            made.append(1)
            yield bytes(1 << 18)

    web = site(lambda _: Streamed(endless()))
    if web.protocol == "h2":
        (client := web.http2()).begin("/")
    else:
        client = web.http1().send(f"GET / HTTP/1.1\r\nHost: {web.where}\r\n\r\n")

    def has_stopped():
        before = len(made)
        time.sleep(0.3)
        return before and len(made) == before

    eventually(has_stopped)
    assert len(made) < 128
    client.socket.close()


def test_a_body_that_is_cut_short_is_not_passed_off_as_whole(site):
    def part():
        yield b"part"
        time.sleep(0.1)
        raise CutShort

    web = site(lambda _: Streamed(part()))
    done = web.curl("/")
    assert (done.stdout, done.returncode != 0) == ("part", True)
    web.gateway.log.one({"error.code": "http_response_incomplete"})


def test_pooled_connections_never_cross_names_or_clients(site):
    web = site(rule={"host": ".ok.test"})
    for _ in range(3):
        assert web.curl("/").stdout == "hello"
    assert web.origin.connections == 1
    assert web.curl("/", "--interface", "127.0.0.2").stdout == "hello"
    assert web.origin.connections == 2
    web.url = web.url.replace("ok.test", "a.ok.test")
    assert web.curl("/").stdout == "hello"
    assert web.origin.connections == 3


@pytest.mark.parametrize("pairing", [("http/1.1", "h2")])
def test_an_https_url_may_be_given_to_the_proxy_in_plain_text(site):
    web = site(rule={"paths": ["/yes"]})
    assert web.gateway.ask(web.url + "/yes").body == b"hello"
    assert web.gateway.ask(web.url + "/no").reason == "path_not_allowed"
    assert web.origin.targets == ["/yes"]


def test_a_client_that_pauses_gets_the_whole_download(site):
    web = site(lambda _: Streamed([bytes(1 << 20)] * 48))
    command = ["curl", "-sS", "-m", "60", "-x", web.gateway.url, "--cacert", web.gateway.ca]
    with subprocess.Popen([*command, VERSIONS[web.protocol], web.url], stdout=subprocess.PIPE) as c:
        size = 0
        while piece := c.stdout.read(12 << 20):
            size += len(piece)
            time.sleep(0.2)
    assert (size, c.returncode) == (48 << 20, 0)


def test_a_session_is_resumed_only_by_the_client_and_for_the_name_that_began_it(
    serve, authority, keep
):
    tls = authority.certify("ok.test", "other.test").server()
    origin = keep(HttpOrigin(lambda _: reply(fields=["Connection: close"]), tls))
    gateway = serve(f"ok.test:{origin.port}", f"other.test:{origin.port}")

    def is_resumed(name, source):
        flags = ["--cacert", gateway.ca, "--interface", source]
        assert gateway.curl(*flags, f"https://{name}:{origin.port}/").stdout == "hello"
        return origin.requests[-1].was_resumed

    callers = [("ok.test", "127.0.0.1"), ("other.test", "127.0.0.1"), ("ok.test", "127.0.0.9")]
    assert [is_resumed(*each) for each in callers * 4] == [False] * 3 + [True] * 9
