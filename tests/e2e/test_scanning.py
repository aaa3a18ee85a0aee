"""What leaves is scanned, and what is found stays out of the origin and the log."""

import asyncio
import base64
import contextlib
import gzip
import io
import json
import os
import tarfile
import zlib
from concurrent.futures import ThreadPoolExecutor

import brotli
import grpc
import pytest
import websockets
import zstandard
from websockets.legacy import client as ws_client
from websockets.legacy import server as ws_server

from support.common import eventually, run
from support.keys import SECRET, github_token, is_absent, with_secret
from support.origins import HttpOrigin, Sink
from support.wire import request

ONE_PAIRING = pytest.mark.parametrize("pairing", [("http/1.1", "http/1.1")])
PACKERS = {
    "gzip": gzip.compress,
    "deflate": zlib.compress,
    "br": lambda data: brotli.compress(data, quality=1),
    "zstd": zstandard.compress,
}


def alerts(gateway, count):
    found = gateway.log.expect({"event.kind": "alert"}, count)
    return [
        tuple(r[f"weir.finding.{key}"] for key in ("detector", "encoding", "place")) for r in found
    ]


def test_each_part_of_a_request_is_scanned(site):
    web = site(log_query=True, **with_secret())
    in_hex = SECRET.encode().hex()
    responses = [
        web.ask(f"/a/{SECRET}"),
        web.ask(f"/a?x={in_hex}"),
        web.ask("/a", fields=[("user-agent", SECRET)]),
        web.ask("/a", fields=[("x-" + in_hex, "1")]),
        web.ask("/a", fields=[("x-" + SECRET.lower(), "1")]),
        web.ask("/a", "POST", body=SECRET.encode("utf-16")),
        web.ask("/a", "POST", body=b"x", trailers=[("x-sum", SECRET)]),
    ]
    assert [(r.status, r.reason) for r in responses] == [(403, "secret_found")] * 7
    assert web.ask("/fine", "POST", body=b"fine").status == 200
    assert [request.target for request in web.origin.requests] == ["/fine"]
    assert [found[1:] for found in alerts(web.gateway, 7)] == [
        ("plain", "path"),
        ("hex", "query"),
        ("plain", "header:user-agent"),
        ("hex", "header"),
        ("plain", "header"),
        ("utf-16", "body"),
        ("plain", "trailer"),
    ]
    records = web.gateway.log.expect({"weir.finding.detector": "secret:KEY"}, 7)
    assert len({record["weir.finding.fingerprint"] for record in records}) == 1
    log = web.gateway.log.path.read_text()
    assert is_absent(SECRET, log)
    assert is_absent(in_hex, log)


def test_a_token_that_passed_to_its_own_host_does_not_pass_to_the_next(serve, keep):
    origin = keep(HttpOrigin())
    hosts = [f"{name}:{origin.port}" for name in ("api.github.com", "ok.test")]
    client = serve(*hosts).client()
    fields = ["Accept: */*", f"Authorization: Bearer {github_token()}"]
    heads = [request(f"http://{hosts[n]}/{n}", fields=fields) for n in (0, 0, 1)]
    assert [client.ask(head).status for head in heads] == [200, 200, 403]
    assert origin.targets == ["/0", "/0"]


def test_a_name_carries_nothing_to_a_resolver_or_the_log(serve, resolver, keep):
    origin = keep(HttpOrigin())
    gateway = serve(f"*.ok.test:{origin.port}", **with_secret())
    in_base32 = base64.b32encode(SECRET.encode()).decode().rstrip("=")
    in_base64 = base64.urlsafe_b64encode(github_token().encode()).decode().rstrip("=")
    labels = [SECRET.upper(), f"{in_base32[:30]}.{in_base32[30:]}", in_base64]
    for label in labels:
        assert "NXDOMAIN" in gateway.dig(f"{label}.ok.test")
        assert gateway.ask(f"http://{label}.ok.test:{origin.port}/").reason == "secret_found"
        assert gateway.client().connect(f"{label}.other.test:443").reason == "secret_found"
    assert gateway.ask(f"http://other.test/{SECRET}").reason == "secret_found"
    mismatch = f"GET http://a.ok.test:{origin.port}/ HTTP/1.1\r\nHost: {SECRET}.test\r\n\r\n"
    assert gateway.client().ask(mismatch).status == 403
    assert gateway.ask(f"http://fine.ok.test:{origin.port}/").status == 200
    assert (set(resolver.asked), len(origin.heads)) == ({"fine.ok.test"}, 1)
    agent = [f"User-Agent: {SECRET}", "Connection: user-agent"]
    assert gateway.ask(f"http://fine.ok.test:{origin.port}/", fields=agent).status == 200
    gateway.client().send(f"CONNECT a.ok.test:{origin.port} HTTP/1.0\r\n{agent[0]}\r\n\r\n").head()
    gateway.log.one({"user_agent.original": "[redacted]"})
    gateway.log.expect({"event.kind": "alert", "destination.domain": "[redacted].ok.test"}, 6)
    assert all(is_absent(label, gateway.log.path.read_text()) for label in labels)


@pytest.mark.parametrize("coding", PACKERS)
@ONE_PAIRING
def test_compressed_bodies(site, coding):
    web = site()
    filler = os.urandom(150_000).hex().encode()

    def post(body):
        return web.ask("/", "POST", [("content-encoding", coding)], body)

    leak = PACKERS[coding](filler + b" " + github_token().encode() + b" " + filler[:99])
    assert post(leak).reason == "secret_found"
    assert post(clean := PACKERS[coding](filler)).status == 200
    assert post(clean[:-9]).reason == "bad_request"
    assert [request.body for request in web.origin.requests] == [clean]
    assert alerts(web.gateway, 1) == [("github-token", coding, "body")]


@ONE_PAIRING
@pytest.mark.parametrize("coding", PACKERS)
def test_a_sparse_file_passes_and_a_bomb_does_not(site, coding):
    web, pack = site(), PACKERS[coding]
    sparse = pack(bytes(32 << 20))
    assert web.ask("/", "POST", [("content-encoding", coding)], sparse).status == 200
    twice = [("content-encoding", f"{coding}, gzip")]
    bomb = web.ask("/", "POST", twice, gzip.compress(pack(bytes(200 << 20))))
    assert (bomb.status, bomb.reason) == (413, "over_limit")
    assert [request.body for request in web.origin.requests] == [sparse]


@ONE_PAIRING
def test_an_unknown_encoding_is_refused_unless_nothing_would_be(site):
    for mode, status, arrived in [("block", 400, 0), ("alert", 200, 1), ("off", 200, 1)]:
        web = site(scan=mode)
        assert web.ask("/", "POST", [("content-encoding", "lz4")], b"data").status == status
        assert len(web.origin.heads) == arrived


@ONE_PAIRING
def test_real_private_keys_in_an_uploaded_archive(site, tmp_path):
    web = site()
    for kind in (["RSA"], ["ED25519"], ["EC", "-pkeyopt", "ec_paramgen_curve:P-256"]):
        run("openssl", "genpkey", "-algorithm", *kind, "-out", tmp_path / "key", check=True)
        with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w:gz") as tar:
            tar.add(tmp_path / "key")
        (tmp_path / "a.tgz").write_bytes(archive.getvalue())
        assert "secret_found" in web.curl("/", "-F", f"file=@{tmp_path}/a.tgz").stdout
        assert "secret_found" in web.curl("/", "--data-urlencode", f"k@{tmp_path}/key").stdout
        as_json = json.dumps({"file": base64.encodebytes(archive.getvalue()).decode()})
        assert web.ask("/", "POST", body=as_json.encode()).reason == "secret_found"
    assert web.curl("/", "-F", f"file=@{web.gateway.ca}").stdout == "hello"
    assert len(web.origin.requests) == 1


def test_no_byte_of_a_match_leaves_however_late_and_slowly_it_comes(serve, keep):
    origin = keep(Sink())
    gateway = serve(where := f"ok.test:{origin.port}", **with_secret())
    client = gateway.client()
    client.send(f"PUT http://{where}/ HTTP/1.1\r\nHost: {where}\r\nContent-Length: 9000000\r\n\r\n")
    client.send(b"z" * 3_000_000 + SECRET[:20].encode())
    eventually(lambda: len(origin.received) > 2_990_000)
    for letter in SECRET[20:]:
        client.send(letter)
    assert client.message().reason == "secret_found"
    eventually(lambda: origin.closed)
    assert origin.received.endswith(b"zzz")


@ONE_PAIRING
def test_alert_records_each_finding_and_lets_it_pass(site):
    web = site(rule={"scan": "alert"})
    first, second = github_token(), github_token()
    body = f"{first} {second} {first}".encode()
    assert web.ask(f"/{first}", "POST", body=body).status == 200
    assert web.origin.requests[0].body == body
    assert [found[2] for found in alerts(web.gateway, 2)] == ["path", "body"]
    assert "allowed" in web.gateway.log.one({"event.action": "http"})["event.type"]
    assert is_absent(first, web.gateway.log.path.read_text())

    quiet = site(scan="off")
    assert quiet.ask(f"/{first}").status == 200
    record = quiet.gateway.log.one({"event.action": "http"})
    assert (record["event.kind"], record["url.path"]) == ("event", "[redacted]")


def test_a_model_hears_of_a_token_with_one_alert_but_never_a_secret(serve, certificate, keep):
    origin = keep(HttpOrigin(tls=certificate.server()))
    url = f"https://ok.test:{origin.port}"
    gateway = serve({"preset": "anthropic", "url": url}, **with_secret())

    def prompt(text):
        return gateway.post(f"{url}/v1/messages", {"system": text})

    token = github_token()
    assert [prompt(f"turn {n}: {token}").status for n in range(3)] == [200] * 3
    assert prompt(SECRET).reason == "secret_found"
    assert len(origin.requests) == 3
    assert [found[0] for found in alerts(gateway, 2)] == ["github-token", "secret:KEY"]


def test_a_token_passes_at_home_and_where_an_admin_excuses_it(serve, keep):
    origin = keep(HttpOrigin())
    token, fixture = github_token(), github_token()
    exceptions = [{"regex": fixture}, {"detector": "github-token", "hosts": "vault.test"}]
    hosts = [f"{name}:{origin.port}" for name in ("api.github.com", "ok.test", "vault.test")]
    badge = {"name": "badge", "regex": "BADGE-[0-9]{8}"}
    gateway = serve(*hosts, scan_exceptions=exceptions, scan_patterns=[badge])

    def status(host, field):
        return gateway.ask(f"http://{host}:{origin.port}/", fields=[field]).status

    assert status("api.github.com", f"Authorization: Bearer {token}") == 200
    assert status("api.github.com", f"X-Note: {token}") == 403
    assert status("ok.test", f"Authorization: Bearer {token}") == 403
    assert status("ok.test", "Authorization: Bearer of-no-known-format") == 200
    assert status("ok.test", f"X-Note: {fixture}") == 200
    assert status("vault.test", f"X-Note: {token}") == 200
    assert status("vault.test", "X-Note: BADGE-12345678") == 403
    assert len(origin.heads) == 4


def test_websocket_messages(serve):
    heard = []

    async def listen(peer):
        with contextlib.suppress(websockets.ConnectionClosed):
            async for message in peer:
                heard.append(message)
                await peer.send("heard")

    async def converse():
        async with ws_server.serve(listen, "127.0.0.1", 0) as server:
            where = f"ok.test:{server.sockets[0].getsockname()[1]}"
            gateway = serve(where, **with_secret())
            (tunnel := gateway.client()).connect(where)
            async with ws_client.connect(f"ws://{where}/", sock=tunnel.socket) as peer:
                assert peer.extensions == []
                await peer.send("fine")
                assert await peer.recv() == "heard"
                with pytest.raises(websockets.ConnectionClosed):
                    await peer.send([SECRET[:15], SECRET[15:]])
                    await peer.recv()
            return gateway

    gateway = asyncio.run(asyncio.wait_for(converse(), 30))
    assert heard == ["fine"]
    assert alerts(gateway, 1) == [("secret:KEY", "plain", "websocket-message")]


@pytest.mark.parametrize("compression", list(grpc.Compression))
def test_grpc_messages(serve, certificate, compression):
    heard = []
    hear = grpc.unary_unary_rpc_method_handler(lambda message, _: heard.append(message) or b"ok")
    server = grpc.server(
        ThreadPoolExecutor(2), [grpc.method_handlers_generic_handler("T", {"Hear": hear})]
    )
    keys = [(certificate.key.read_bytes(), certificate.path.read_bytes())]
    where = f"ok.test:{server.add_secure_port('127.0.0.1:0', grpc.ssl_server_credentials(keys))}"
    gateway = serve(where, **with_secret())
    trust = grpc.ssl_channel_credentials(gateway.ca.read_bytes())
    server.start()
    try:
        with grpc.secure_channel(
            where, trust, [("grpc.http_proxy", gateway.url)], compression
        ) as c:
            assert c.unary_unary("/T/Hear")(b"fine " * 99, 20) == b"ok"
            with pytest.raises(grpc.RpcError, match="secret_found"):
                c.unary_unary("/T/Hear")(SECRET.encode() * 9, 20)
    finally:
        server.stop(0)
    assert heard == [b"fine " * 99]
    assert alerts(gateway, 1)[0][2] == "grpc-message"
