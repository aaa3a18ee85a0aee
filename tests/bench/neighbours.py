"""How long a quiet client waits, alone and beside one that sends the costliest things known."""

import contextlib
import gzip
import multiprocessing
import os
import random
import shutil
import signal
import socket
import ssl
import statistics
import threading
import time

import peers
from stage import ORIGIN_ADDRESS, PLAIN
from support import hostile
from support.common import WEIR
from support.origins import TcpOrigin, reply
from support.wire import Client, request

QUIET, PAUSE, SECONDS, ROUNDS = "127.0.0.9", 0.004, 2, 3
# The busy client has origins of its own, so that the quiet one's is not kept busy too.
SINK, SECURE = "ok.test:8081", "ok.test:8445"


def flood(datagram):
    def send(_):
        with socket.socket(type=socket.SOCK_DGRAM) as client:
            client.connect(("127.0.0.1", peers.DNS_PORT))
            for _ in range(1000):
                client.send(datagram)

    return send


def asking(text):
    data = text.encode("latin-1")

    def send(_):
        with (client := Client(3128)).socket:
            client.send(data).socket.shutdown(socket.SHUT_WR)
            client.rest()

    return send


def upload(body, coding="identity"):
    fields = [f"Content-Encoding: {coding}", f"Content-Length: {len(body)}"]
    return asking(request(f"http://{SINK}/", "POST", fields, body.decode("latin-1")))


def open_tls(context):
    (client := Client(3128)).connect(SECURE)
    client.socket = context.wrap_socket(client.socket, server_hostname="ok.test")
    return client


def handshakes(context):
    with (client := open_tls(context)).socket:
        client.ask(f"GET / HTTP/1.1\r\nHost: {SECURE}\r\n\r\n")


def small_frames(context):
    context.set_alpn_protocols(["h2"])
    with (client := open_tls(context)).socket:
        client.send(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + hostile.frame(4))
        client.send(hostile.frame(8, payload=b"\0\0\0\1") * 1_000_000)


def download(_):
    with (client := Client(3128)).socket:
        client.connect("raw.test:8082")
        for _ in range(1000):
            client.socket.recv(1 << 22, socket.MSG_TRUNC)


def attacks():
    """Each with how many connections do it at once."""
    bomb, prefixes = hostile.nested_gzip(), hostile.SLOW_TO_SCAN * 175
    path = (hostile.SLOW_IN_A_URL * 170).decode()
    chunks = request(
        f"http://{SINK}/", "POST", ["Transfer-Encoding: chunked"], "1\r\na\r\n" * 99999
    )
    return {
        "a flood of allowed queries": (flood(hostile.query("ok.test")), 1),
        "a flood of names that are gzip of gzip": (flood(hostile.query(hostile.as_name(bomb))), 1),
        "URLs that are gzip of gzip": (asking(request(f"http://no.test/{bomb}") * 16), 16),
        "57 kB URLs, slow to scan": (asking(request(f"http://no.test/{path}")), 16),
        "pipelined refused requests": (asking(request("http://no.test/") * 1000), 16),
        "uploads, slow to scan": (upload(prefixes * 20), 16),
        "gzipped uploads, slow to scan": (upload(gzip.compress(prefixes * 250), "gzip"), 16),
        "brotli bodies that fill a window": (upload(hostile.window_filler("br"), "br"), 16),
        "chunks of one byte": (asking(chunks + "0\r\n\r\n"), 16),
        "new inspected connections": (handshakes, 16),
        "tiny HTTP/2 frames": (small_frames, 4),
        "bulk through tunnels": (download, 4),
    }


def keep_busy(stage, proxy, send, count, started):
    # It shares its core with the quiet client, which must wait for the gateway and not for it.
    os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    block = bytes(1 << 20)

    def drain(connection):
        while connection.recv(1 << 20):
            pass

    def spout(connection):
        for _ in range(4000):
            connection.sendall(block)

    def answer_once(connection):
        with tls.wrap_socket(connection, server_side=True) as secure:
            secure.recv(4096)
            secure.sendall(reply(fields=["Connection: close"]))

    tls, context = stage.certificate.server(), ssl.create_default_context(cafile=proxy.roots)
    for port, serve in ((8081, drain), (8082, spout), (8445, answer_once)):
        TcpOrigin(serve, ORIGIN_ADDRESS, port)
    end = time.monotonic() + SECONDS + 5

    def repeat():
        while time.monotonic() < end:
            with contextlib.suppress(OSError, EOFError):
                send(context)

    for _ in range(count):
        threading.Thread(target=repeat).start()
    started.set()


class QuietClient:
    """Asks for a page on a connection that it keeps, and for a name, in turn."""

    def __init__(self):
        self.http = Client(3128, source=QUIET)
        self.dns = socket.socket(type=socket.SOCK_DGRAM)
        self.dns.bind((QUIET, 0))
        self.dns.connect(("127.0.0.1", peers.DNS_PORT))
        self.dns.settimeout(1)
        self.lost = 0

    def fetch(self):
        assert self.http.ask(request(f"http://{PLAIN}/")).status == 200

    def look_up(self):
        self.dns.send(hostile.query("ok.test"))
        try:
            answer = self.dns.recv(512)
            assert answer[3] & 15 == 0, answer
        except TimeoutError:
            self.lost += 1

    def measure(self, seconds):
        """The times of each."""
        times, end = ([], []), time.monotonic() + seconds
        while time.monotonic() < end:
            for ask, taken in zip((self.fetch, self.look_up), times, strict=True):
                time.sleep(PAUSE * random.random())
                start = time.perf_counter()
                ask()
                taken.append(time.perf_counter() - start)
        return times

    def close(self):
        self.http.socket.close()
        self.dns.close()


def one_round(stage, send, count):
    """The quiet client's times alone and beside the other, its lost queries, and the load.

    The gateway is new, so that the other has all of its allowances left to spend.
    """
    rules = [SINK, SECURE, {"host": "raw.test:8082", "protocol": "tcp"}]
    with (
        peers.weir(stage, more_rules=rules, binary=stage.other_weir or WEIR) as proxy,
        contextlib.closing(QuietClient()) as quiet,
    ):
        quiet.http.socket.settimeout(300)
        quiet.measure(0.05)
        alone, started = quiet.measure(SECONDS / 2), multiprocessing.Event()
        busy = multiprocessing.Process(target=keep_busy, args=(stage, proxy, send, count, started))
        busy.start()
        assert started.wait(30), "the other client did not start"
        proxy.start_counting()
        beside = quiet.measure(SECONDS)
        spent, elapsed = proxy.counted()
        busy.kill()
        busy.join()
        os.kill(proxy.pid, signal.SIGKILL)
    shutil.rmtree(proxy.folder)
    return alone, beside, quiet.lost, spent / elapsed


def p99(rounds, which):
    times = sorted(taken for each in rounds for taken in each[which])
    return times[len(times) * 99 // 100]


def compare_neighbours(stage, only):
    print("| the other client sends | gateway busy | HTTP p99: alone, beside | ratio ", end="")
    print("| DNS p99: alone, beside | ratio | queries lost |\n|" + "---|" * 7)
    for title, (send, count) in attacks().items():
        if only not in title:
            continue
        rounds = [one_round(stage, send, count) for _ in range(ROUNDS)]
        alone, beside, lost, load = zip(*rounds, strict=True)
        cells = [title, f"{statistics.mean(load):.0%}"]
        for which in (0, 1):
            idle, busy = p99(alone, which), p99(beside, which)
            cells += [f"{idle * 1e3:.2f} ms, {busy * 1e3:.2f} ms", f"{busy / idle:.1f}"]
        print("| " + " | ".join([*cells, str(sum(lost))]) + " |", flush=True)
    print()
