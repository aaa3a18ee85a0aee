import json
import os
import re
import signal
import ssl
import subprocess

from support.common import WEIR, Log, eventually, run
from support.wire import Client, request

LOOPBACK = ["127.0.0.0/8", "::1"]


def write_policy(path, allow, **more):
    path.write_text(json.dumps({"allow": allow, **more}, indent=1))
    return path


class Serve:
    """A `weir serve` on free ports."""

    def __init__(self, folder, resolver, policy, flags=(), log=None, port=0, **options):
        self.log = Log(log or folder / "requests.jsonl")
        self.policy = policy
        self.state = folder / "state"
        self.ca = self.state / "ca/certificate.pem"
        self._errors = folder / "stderr"
        command = [WEIR, "serve", "--listen", f"127.0.0.1:{port}"]
        command += [] if "--clients" in flags else ["--dns", "127.0.0.1:0"]
        command += ["--resolver", resolver, "--log", self.log.path, "--state", self.state]
        command += ["--policy", policy] if policy else []
        command += flags if "--threads" in flags else ["--threads", "1", *flags]
        with self._errors.open("w") as errors:
            self.process = subprocess.Popen(command, stderr=errors, **options)
        ports = eventually(self._ports)
        self.port, self.dns_port = int(ports[1]), int(ports[2] or 0)
        self.url = f"http://127.0.0.1:{self.port}"

    def _ports(self):
        assert self.process.poll() is None, self.errors
        return re.search(r"proxy on \S+:(\d+)(?:, DNS on \S+:(\d+))?,", self.errors)

    @property
    def errors(self):
        return self._errors.read_text()

    def client(self, **options):
        return Client(self.port, **options)

    def open_tls(self, where, protocol="http/1.1", **options):
        """A client that has been through CONNECT and a verified handshake with the gateway."""
        client = self.client(**options)
        assert client.connect(where).status == 200
        context = ssl.create_default_context(cafile=self.ca)
        context.set_alpn_protocols([protocol])
        client.socket = context.wrap_socket(client.socket, server_hostname=where.split(":")[0])
        assert client.socket.selected_alpn_protocol() == protocol
        return client

    def ask(self, url, method="GET", fields=(), body=""):
        return self.client().ask(request(url, method, fields, body))

    def post(self, url, body, fields=("Content-Type: application/json",)):
        """Bytes go as they are, and anything else as JSON."""
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        head = request(url, "POST", [f"Content-Length: {len(data)}", *fields])
        return self.client().ask(head.encode() + data)

    def curl(self, *arguments, **options):
        return run("curl", "-sS", "--noproxy", "", "--proxy", self.url, *arguments, **options)

    def dig(self, *arguments):
        return run("dig", "@127.0.0.1", "-p", self.dns_port, "+tries=1", *arguments).stdout

    def memory_kib(self):
        with open(f"/proc/{self.process.pid}/status") as status:
            return int(re.search(r"VmHWM:\s+(\d+)", status.read())[1])

    def descriptors(self):
        return len(os.listdir(f"/proc/{self.process.pid}/fd"))

    def kill(self):
        self.process.kill()
        self.process.wait()

    def close(self):
        if self.process.returncode == -signal.SIGKILL:
            return
        self.process.send_signal(signal.SIGINT)
        assert self.process.wait(20) == 0, self.errors
        assert "internal error" not in self.errors
