"""Each workload checks its replies, and says how much was done and how long each took."""

import base64
import json
import re
import statistics
import subprocess
from dataclasses import dataclass

from agent_head import AGENT_FIELDS
from peers import DNS_PORT
from stage import BODY, BULK_BYTES, PLAIN, RAW, SECURE, SECURE_HTTP2, UNOPENED
from support.common import ROOT, run
from support.wire import client_hello

GIB = 1 << 30


@dataclass
class Done:
    count: int
    p50: float
    p99: float


def load(proxy, seconds, port, request, connect="", **settings):
    defaults = {"address": f"127.0.0.1:{port}", "seconds": seconds, "answer": "HTTP/1.1 200"}
    # Machines differ in the group that they prefer, and some cost twenty times as much.
    defaults["group"] = "X25519"
    settings["request"] = base64.b64encode(request).decode()
    settings["connect"] = connect if proxy.takes_connect else ""
    text = json.dumps(defaults | settings, default=str)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([ROOT / "build/load"], **pipes) as clients:
        print(text, file=clients.stdin, flush=True)
        has_warmed_up = clients.stdout.readline()
        proxy.start_counting()
        report = has_warmed_up and clients.communicate("\n", timeout=120)[0]
    if not report:
        raise ConnectionError(f"the load failed against {run('ps', '-oargs=', proxy.pid).stdout}")
    count, p50, p99 = report.split()
    return Done(int(count), float(p50), float(p99))


def get(target, host, fields=()):
    lines = [f"GET {target} HTTP/1.1", f"Host: {host}", *map(": ".join, fields)]
    return "".join(line + "\r\n" for line in [*lines, ""]).encode()


def plain_http(proxy, seconds):
    return load(proxy, seconds, 3128, get(f"http://{PLAIN}/", PLAIN), body=len(BODY), clients=64)


def tunnel_set_up(proxy, seconds):
    # The origin's plain port turns the hello down and closes, which costs it next to nothing.
    hello, more = client_hello("unopened.test"), {"reconnects": True, "answer": "HTTP/1.1 400"}
    return load(proxy, seconds, 3128, hello, UNOPENED, clients=16, **more)


def tunnel_bulk(proxy, seconds):
    request = get("/bulk", RAW)
    return load(proxy, seconds, proxy.raw_port, request, RAW, body=BULK_BYTES, reconnects=True)


def inspected(proxy, seconds, path="/", fields=(), **settings):
    settings = {"roots": proxy.roots, "body": len(BODY), "clients": 64} | settings
    return load(proxy, seconds, proxy.inspected_port, get(path, SECURE, fields), SECURE, **settings)


def as_an_agent(proxy, seconds):
    return inspected(proxy, seconds, "/?beta=true", AGENT_FIELDS.items())


def inspected_http2(proxy, seconds):
    # In HPACK: GET, https, the path /, and then the authority.
    fields = b"\x82\x87\x84\x01" + bytes([len(SECURE_HTTP2)]) + SECURE_HTTP2.encode()
    settings = {"roots": proxy.roots, "body": len(BODY), "clients": 8, "streams": 8}
    return load(proxy, seconds, proxy.http2_port, fields, SECURE_HTTP2, **settings)


def upload(proxy, seconds, body, is_inspected):
    target, host = ("/upload", SECURE) if is_inspected else (f"http://{PLAIN}/upload", PLAIN)
    head = f"POST {target} HTTP/1.1\r\nHost: {host}\r\nContent-Length: {len(body)}\r\n\r\n"
    tls = {"connect": SECURE, "roots": proxy.roots} if is_inspected else {}
    return load(proxy, seconds, 3128, head.encode() + body, body=len(BODY), clients=2, **tls)


def inspected_set_up(proxy, seconds, **settings):
    return inspected(proxy, seconds, clients=16, reconnects=True, **settings)


def inspected_bulk(proxy, seconds):
    return inspected(proxy, seconds, "/bulk", clients=1, body=BULK_BYTES)


def dns(proxy, seconds):
    (proxy.folder / "queries").write_text("ok.test A\n")
    command = ["dnsperf", "-v", "-s", "127.0.0.1", "-p", DNS_PORT, "-l", seconds, "-q", 64]
    proxy.start_counting()
    report = run(*command, "-d", proxy.folder / "queries", check=True).stdout
    latencies = [float(time) for time in re.findall(r"> NOERROR \S+ A ([\d.]+)", report)]
    assert len(latencies) == int(re.search(r"Queries sent:\s+(\d+)", report)[1]), report[-900:]
    hundredths = statistics.quantiles(latencies, n=100)
    return Done(len(latencies), hundredths[49], hundredths[98])
