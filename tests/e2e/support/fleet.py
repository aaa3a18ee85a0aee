"""Gateways under --clients, and the Redis server that they share."""

import base64
import hashlib
import json
import signal
import subprocess
import tempfile
from pathlib import Path

from support.common import eventually, free_port, run
from support.serve import LOOPBACK, Serve, write_policy


def token_of(name):
    return hashlib.md5(name.encode()).hexdigest()


def digest_of(token):
    return hashlib.sha256(token.encode()).hexdigest()


def login(name, token=None):
    both = f"{name}:{token_of(name) if token is None else token}"
    return f"Proxy-Authorization: Basic {base64.b64encode(both.encode()).decode()}"


class Fleet:
    """One file of clients, and any number of replicas that serve it."""

    def __init__(self, folder, resolver, authority, keep):
        self.folder, self.file, self.clients = folder, folder / "clients.yaml", {}
        self._start = lambda folder, flags, **options: keep(
            Serve(
                folder,
                resolver.endpoint,
                None,
                ["--clients", self.file, "--upstream-ca", authority.path, *flags],
                **options,
            )
        )

    def policy(self, name, *allow, **more):
        write_policy(self.folder / f"{name}.yaml", allow, private_networks=LOOPBACK, **more)

    def add(self, name, policy, **known_by):
        known_by = known_by or {"token_sha256": digest_of(token_of(name))}
        self.clients[name] = {"name": name, "policy": f"{policy}.yaml", **known_by}

    def save(self):
        self.file.write_text(json.dumps({"clients": list(self.clients.values())}, indent=1))

    def start(self, *flags, **options):
        self.save()
        return self._start(Path(tempfile.mkdtemp(dir=self.folder)), flags, **options)

    def reload(self, gateway):
        self.save()
        before = gateway.errors.count("reloaded")
        gateway.process.send_signal(signal.SIGHUP)
        eventually(lambda: gateway.errors.count("reloaded") > before)


class Redis:
    """With the persistence that the manual asks for."""

    def __init__(self, folder, *settings, certificate=None, password=None):
        self.folder, self.port = Path(tempfile.mkdtemp(dir=folder)), free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self._login = ["-a", password] if password else []
        self._settings = ["--bind", "127.0.0.1", "--port", self.port, "--dir", self.folder]
        self._settings += ["--unixsocket", "socket", "--save", "", "--appendonly", "yes"]
        self._settings += ["--appendfsync", "always", *settings]
        self._settings += ["--requirepass", password] if password else []
        if certificate:
            self._settings += ["--port", 0, "--tls-port", self.port, "--tls-auth-clients", "no"]
            self._settings += ["--tls-cert-file", certificate.path]
            self._settings += ["--tls-key-file", certificate.key]
        self.start()

    def start(self):
        command = ["redis-server", *map(str, self._settings)]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        eventually(lambda: self.ask("PING") == "PONG")

    def ask(self, *command):
        done = run("redis-cli", "-s", "socket", *self._login, *command, cwd=self.folder)
        return done.stdout.strip()

    def close(self):
        self.process.kill()
        self.process.wait()
