"""Sends everyday traffic through a gateway, so that the compiler learns which paths are common."""

import base64
import contextlib
import json
import random
import socket
import tempfile
from pathlib import Path

import dnslib

from agent_head import AGENT_FIELDS, PLACEHOLDER
from support.common import ROOT
from support.http2 import Http2Client, Http2Origin
from support.origins import Authority, HttpOrigin, Streamed, TcpOrigin, echo, reply
from support.resolver import Resolver
from support.serve import LOOPBACK, Serve, write_policy
from support.wire import client_hello, request

REQUESTS = 3000
CONNECTIONS = 500
ASKED = {"user-agent": "agent/1.0", "accept": "*/*", "accept-encoding": "gzip"}
ANSWERED = ["Server: origin", "Content-Type: text/plain", "Date: Thu, 01 Jan 2026 00:00:00 GMT"]
# Each with how often it is asked for.
PATHS = {"/small": REQUESTS, "/package/demo/-/demo-1.0.0.tgz?page=2": 100, "/events": 20}


def respond(asked):
    if asked.target == "/events":
        return Streamed([b"data: {}\n\n"] * 50, ANSWERED)
    return reply(bytes(1 << 19 if ".tgz" in asked.target else 1024), fields=ANSWERED)


def bodies():
    prompt = [path.read_text() for path in ROOT.glob("p*/**/*.cpp")]
    image = random.Random(1).randbytes(500_000)
    return [json.dumps(prompt).encode(), base64.b64encode(image), image] * 5


def over_http1(client, url, is_inspected):
    def ask(path, method="GET", body=b""):
        fields = [": ".join(field) for field in ASKED.items()]
        head = request(url + path, method, fields + [f"Content-Length: {len(body)}"] * bool(body))
        head = head.replace(url, "", 1) if is_inspected else head
        assert client.ask(head.encode() + body).status == 200

    for path, count in PATHS.items():
        for _ in range(count):
            ask(path)
    for body in bodies():
        ask("/messages", "POST", body)


def over_http2(client):
    for path, count in PATHS.items():
        for _ in range(count // 8):
            streams = [client.begin(path, fields=ASKED.items()) for _ in range(8)]
            assert all(client.response(stream).status == 200 for stream in streams)
    for body in bodies():
        assert client.ask("/messages", "POST", ASKED.items(), body).status == 200


def as_an_agent(client, host):
    fields = [f"Host: {host}", *map(": ".join, AGENT_FIELDS.items())]
    head = "".join(line + "\r\n" for line in ["GET /small?beta=true HTTP/1.1", *fields, ""])
    for _ in range(REQUESTS):
        assert client.ask(head).status == 200


def connect(gateway, inspected, unopened):
    hello = client_hello("unopened.test")
    for _ in range(CONNECTIONS):
        client = gateway.open_tls(inspected)
        with client.socket:
            assert client.ask(f"GET / HTTP/1.1\r\nHost: {inspected}\r\n\r\n").status == 200
        client = gateway.client()
        with client.socket:
            assert client.connect(unopened).status == 200
            assert client.send(hello).exactly(len(hello)) == hello


def look_up(gateway):
    queries = [dnslib.DNSRecord.question("ok.test", kind).pack() for kind in ("A", "AAAA")] * 4
    with socket.socket(type=socket.SOCK_DGRAM) as client:
        client.settimeout(15)
        client.connect(("127.0.0.1", gateway.dns_port))
        for _ in range(REQUESTS // len(queries)):
            for query in queries:
                client.send(query)
            assert all(client.recv(512)[3] & 15 == dnslib.RCODE.NOERROR for _ in queries)


def main():
    with contextlib.ExitStack() as stack:

        def keep(thing):
            return stack.enter_context(contextlib.closing(thing))

        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        authority = Authority(folder)
        certificate = authority.certify("ok.test", "model.test")
        origins = [
            HttpOrigin(respond),
            HttpOrigin(respond, tls=certificate.server(["http/1.1"])),
            Http2Origin(respond, tls=certificate.server(["h2"])),
        ]
        plain, http1, http2 = (f"ok.test:{keep(origin).port}" for origin in origins)
        unopened = f"unopened.test:{keep(TcpOrigin(echo)).port}"
        (folder / "key").write_text(random.Random(2).randbytes(32).hex())
        model = f"model.test:{keep(HttpOrigin(respond, tls=certificate.server())).port}"
        key = {"from": f"file:{folder / 'key'}", "hosts": [model], "placeholder": PLACEHOLDER}
        policy = write_policy(
            folder / "policy",
            [plain, http1, http2, model, {"host": unopened, "inspect": False}],
            private_networks=LOOPBACK,
            secrets=[{"name": "KEY", **key}],
        )
        flags = ["--upstream-ca", authority.path, "--dns-rate", "1000000"]
        gateway = keep(Serve(folder, keep(Resolver()).endpoint, policy, flags))
        over_http1(gateway.client(), f"http://{plain}", is_inspected=False)
        over_http1(gateway.open_tls(http1), f"https://{http1}", is_inspected=True)
        over_http2(Http2Client(gateway.open_tls(http2, "h2").socket, http2))
        as_an_agent(gateway.open_tls(model), model)
        connect(gateway, http1, unopened)
        look_up(gateway)


if __name__ == "__main__":
    main()
