"""What each of 10,000 clients costs a replica and the ledger."""

import contextlib
import json
import re
import ssl

import peers
from stage import ORIGIN_ADDRESS, PLAIN, SECURE
from support.fleet import Redis, digest_of, login, token_of
from support.serve import write_policy
from support.wire import Client, request

CLIENTS = 10_000
CONNECTIONS = 1000


class Inner:
    """TLS inside a TLS socket, which Python's own wrap_socket cannot do."""

    def __init__(self, outer, context):
        self._outer, self._in, self._out = outer, ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls = context.wrap_bio(self._in, self._out, server_hostname="ok.test")

    def _until_done(self, call, argument):
        while True:
            try:
                return call(argument)
            except ssl.SSLWantReadError:
                self._outer.sendall(self._out.read())
                self._in.write(self._outer.recv(65536))

    def sendall(self, data):
        self._until_done(self._tls.write, data)

    def recv(self, count):
        return self._until_done(self._tls.read, count)


def connect(context):
    client = Client(3128)
    client.socket = context.wrap_socket(client.socket, server_hostname="127.0.0.1")
    return client


def open_inspected(context, name, stack):
    stack.enter_context((client := connect(context)).socket)
    assert client.ask(f"CONNECT {SECURE} HTTP/1.1\r\n{login(name)}\r\n\r\n").status == 200
    client.socket = Inner(client.socket, context)
    assert client.ask(f"GET / HTTP/1.1\r\nHost: {SECURE}\r\n\r\n").status == 200


def size_a_fleet(stage):
    names = [f"agent-{number}" for number in range(CLIENTS)]
    policy = stage.folder / "team.yaml"
    write_policy(policy, [PLAIN, SECURE], private_networks=ORIGIN_ADDRESS, upload_budget="1GB/day")
    entries = [
        {"name": name, "token_sha256": digest_of(token_of(name)), "policy": str(policy)}
        for name in names
    ]
    (file := stage.folder / "clients.yaml").write_text(json.dumps({"clients": entries}))
    with contextlib.ExitStack() as stack:
        redis = stack.enter_context(contextlib.closing(Redis(stage.folder)))
        flags = ["--clients", file, "--ledger", redis.url, "--tls-name", "127.0.0.1"]
        proxy = stack.enter_context(peers.weir(stage, flags=flags))
        ledger = peers.Proxy(redis.process.pid, redis.folder)
        context = ssl.create_default_context(cafile=proxy.roots)
        context.set_ecdh_curve("prime256v1")

        def stored():
            return int(re.search(r"used_memory:(\d+)", redis.ask("INFO", "memory"))[1])

        empty, client = stored(), connect(context)
        ledger.start_counting()
        for name in names:
            assert client.ask(request(f"http://{PLAIN}/", fields=[login(name)])).status == 200
        spent, elapsed = ledger.counted()
        held, each_account = proxy.memory_bytes(), (stored() - empty) / CLIENTS
        proxy.start_counting()
        for name in names[:CONNECTIONS]:
            open_inspected(context, name, stack)
        set_up = proxy.counted()[0] / CONNECTIONS
        each_connection = (proxy.memory_bytes() - held) / CONNECTIONS
    print("| in a fleet | cost |\n|---|---|")
    print(f"| a replica that {CLIENTS:,} clients have called | {held >> 20} MiB |")
    print(
        f"| a new inspected connection, inside the listener's TLS | {set_up * 1e3:.2f} ms of CPU |"
    )
    print(f"| the same, while it is open and idle | {each_connection / 1024:.0f} KiB |")
    print(f"| a draw on the ledger | {spent / CLIENTS * 1e6:.0f} µs of Redis's CPU |")
    print(f"| a request that waits for one, with its fsync | {elapsed / CLIENTS * 1e3:.2f} ms |")
    print(f"| an account in the ledger, after one draw | {each_account:.0f} bytes |\n")
