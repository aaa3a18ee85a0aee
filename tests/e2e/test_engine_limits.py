"""Signals during set-up, an engine or a helper that stays silent, and the gateway's memory."""

import contextlib
import fcntl
import json
import os
import re
import select
import signal
import socket
import subprocess
import threading
from pathlib import Path

import pytest

from support.common import eventually, run
from support.origins import HttpOrigin, reply

# Far longer than any of these should take, and far shorter than the usual limit on silence.
PATIENCE = 20


def impatient(seconds="2"):
    return os.environ | {"WEIR_ENGINE_TIMEOUT": seconds}


class Gate:
    """A way to the test's engine that holds back the answer to one request, until it is opened."""

    def __init__(self, engine, held="no request", change=lambda answer: answer):
        self.path = engine.folder / engine.new_name()
        self.env = os.environ | {"DOCKER_HOST": f"unix://{self.path}"}
        self.reached, self.opened, self.requests = threading.Event(), threading.Event(), []
        self._engine, self._held, self._change = engine, held, change
        self._listener = socket.create_server(str(self.path), family=socket.AF_UNIX)
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                threading.Thread(target=self._join, args=(client,), daemon=True).start()

    def _join(self, client):
        with client, socket.socket(socket.AF_UNIX) as engine, contextlib.suppress(OSError):
            engine.connect(str(self._engine.socket))
            engine.sendall(first := client.recv(1 << 16))
            self.requests.append(line := first.split(b"\r\n")[0].decode())
            sources = [client, engine]
            while True:
                source = select.select(sources, [], [])[0][0]
                data = source.recv(1 << 16)
                if source is engine:
                    if not data:
                        return
                    self._hold(line)
                    client.sendall(self._change(data))
                elif data:
                    engine.sendall(data)
                else:
                    engine.shutdown(socket.SHUT_WR)
                    sources.remove(client)

    def _hold(self, line):
        if re.search(self._held, line) and not self.reached.is_set():
            self.reached.set()
            self.opened.wait()

    def close(self):
        self.opened.set()
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()


@pytest.fixture
def gate(engine, keep):
    if not engine.private:
        pytest.skip("only the private engine is the test's to hold up")
    return lambda *given, **more: keep(Gate(engine, *given, **more))


@pytest.fixture
def hung(engine):
    if not engine.private:
        pytest.skip("only the private engine is the test's to stop")
    daemon = int((engine.folder / "pid").read_text())

    @contextlib.contextmanager
    def stop():
        os.kill(daemon, signal.SIGSTOP)
        try:
            yield
        finally:
            os.kill(daemon, signal.SIGCONT)

    return stop


@contextlib.contextmanager
def running(launcher, *words, **options):
    command = launcher.command("run", *words or (launcher.image, "echo", "ran"))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def paused(launcher):
    launcher.engine.docker("pause", launcher.gateway)
    try:
        yield
    finally:
        launcher.engine.docker("unpause", launcher.gateway)


def interrupt(process, sent=signal.SIGINT):
    process.send_signal(sent)
    assert (process.communicate(timeout=PATIENCE)[0], process.returncode) == ("", 128 + sent)


def has_open(process, start):
    with contextlib.suppress(FileNotFoundError):
        files = Path(f"/proc/{process.pid}/fd").iterdir()
        return any(os.readlink(file).startswith(str(start)) for file in files)


def nothing_is_left(launcher):
    return eventually(lambda: not launcher.containers("agent") + launcher.containers("holder"))


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_the_wait_for_the_state_folder(launcher, sent):
    lock = os.open(launcher.state, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with running(launcher) as process:
            eventually(lambda: has_open(process, launcher.state))
            interrupt(process, sent)
    finally:
        os.close(lock)


def test_a_signal_ends_the_wait_for_the_holder(launcher, engine):
    def holder_runs():
        ours = [f"label=weir.installation={launcher.bridge}", "label=weir.role=holder"]
        return engine.docker("ps", "-q", *(f"--filter={label}" for label in ours))

    with paused(launcher), running(launcher) as process:
        eventually(holder_runs)
        interrupt(process)
        nothing_is_left(launcher)


@pytest.mark.parametrize(
    "step", ["_ping", "gateway/json", "create.*holder", "/start", "name=agent", "PUT", "/wait"]
)
def test_a_signal_at_any_step_starts_no_agent_and_leaves_nothing(launcher, gate, step):
    way = gate(step)
    with running(launcher, "--name", "agent", launcher.image, "echo", "ran", env=way.env) as weir:
        assert way.reached.wait(PATIENCE)
        interrupt(weir)
    way.opened.set()
    nothing_is_left(launcher)
    # The one is the holder's.
    assert sum("/start" in line for line in way.requests) <= 1


@pytest.mark.parametrize("step", ["create.*gateway", "gateway/start"])
def test_a_signal_leaves_no_half_made_gateway(cold_launcher, engine, gate, step):
    launcher, way = cold_launcher.up(), gate(step)
    engine.docker("rm", "-f", "-v", launcher.gateway)
    with running(launcher, env=way.env) as process:
        assert way.reached.wait(PATIENCE)
        interrupt(process)
    way.opened.set()
    eventually(lambda: not launcher.containers("gateway"))
    assert launcher.sh("echo ran").stdout == "ran\n"


def test_a_signal_ends_the_search_for_a_presets_address(launcher, gate):
    way = gate("/attach")
    with running(launcher, "--preset", "conda", launcher.image, "true", env=way.env) as process:
        assert way.reached.wait(PATIENCE)
        interrupt(process)
    nothing_is_left(launcher)


def test_a_signal_ends_the_wait_for_an_engine_that_hangs_half_way(launcher, gate, hung):
    way = gate("PUT")
    with running(launcher, env=way.env) as process:
        assert way.reached.wait(PATIENCE)
        with hung():
            way.opened.set()
            interrupt(process, signal.SIGTERM)
    nothing_is_left(launcher)


def test_a_hung_engine_is_named(launcher, hung):
    with hung():
        ran = launcher.sh("echo ran", env=impatient(), timeout=PATIENCE)
        down = launcher.weir("down", env=impatient(), timeout=PATIENCE)
    assert (ran.returncode, ran.stdout, down.returncode) == (125, "", 1)
    assert re.search("Docker engine did not answer within 2 s.*WEIR_ENGINE_TIMEOUT", ran.stderr)
    bad = launcher.weir("ps", env=impatient("soon"))
    assert (bad.returncode, "WEIR_ENGINE_TIMEOUT" in bad.stderr) == (2, True)


def test_a_silent_helper_is_named(launcher):
    with paused(launcher):
        ran = launcher.sh("echo ran", env=impatient("5"), timeout=PATIENCE)
        nothing_is_left(launcher)
    assert (ran.returncode, ran.stdout) == (125, "")
    assert "agent was not started: its container did not answer within 5 s" in ran.stderr


def test_a_quiet_agent_is_not_cut(launcher):
    detached = launcher.sh("sleep 600", "-d", env=impatient("5"), check=True).stdout.strip()
    done = launcher.sh("sleep 7; echo ran; exit 3", env=impatient("5"))
    assert (done.returncode, done.stdout) == (3, "ran\n")
    assert launcher.inside(detached, "true").returncode == 0


@pytest.mark.parametrize("ending", ["signal", "hung engine"])
def test_a_slow_pull_goes_on_until_a_signal_or_a_hung_engine(launcher, keep, hung, ending):
    over = threading.Event()
    registry = keep(HttpOrigin(lambda _: over.wait(60) and reply(b"", "404 Not Found")))
    image = f"127.0.0.1:{registry.port}/slow"
    with running(launcher, image, env=impatient()) as process:
        try:
            eventually(lambda: registry.connections)
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(4)
            if ending == "signal":
                interrupt(process, signal.SIGTERM)
            else:
                with hung():
                    assert "did not answer" in process.communicate(timeout=PATIENCE)[1]
            assert run("pgrep", "-f", image).stdout == ""
        finally:
            over.set()


def memory_of(launcher):
    host = launcher.engine.inspect(launcher.gateway)["HostConfig"]
    return host["Memory"], host["MemorySwap"]


def test_the_gateways_memory_is_limited_and_the_limit_remembered(cold_launcher, engine):
    def limit(size):
        return size, size if engine.docker("info", "-f", "{{.SwapLimit}}") == "true" else -1

    def made_again():
        engine.docker("rm", "-f", "-v", launcher.gateway)
        launcher.sh("true", check=True)
        return memory_of(launcher)

    launcher = cold_launcher.up("--gateway-memory", "256MiB")
    assert memory_of(launcher) == made_again() == limit(256 << 20)
    resolver = ["--resolver", launcher.resolver.endpoint, "--uplink", engine.uplink]
    for size, said in [("1GiB", "with .*256MiB"), ("lots", "not a size"), ("1kB", "at least")]:
        done = launcher.weir("up", *resolver, "--gateway-memory", size)
        assert (done.returncode, bool(re.search(said, done.stderr))) == (2, True)

    saved = json.loads((file := launcher.state / "gateway.json").read_text())
    del saved["gateway_memory"]
    file.write_text(json.dumps(saved))
    assert made_again() == limit(4 << 30)
    launcher.weir("down", check=True)
    launcher.up("--gateway-memory", "none")
    assert memory_of(launcher) == made_again() == (0, 0)


def test_swap_is_left_alone_where_the_kernel_cannot_limit_it(cold_launcher, gate):
    # Of the same length, so that the answer's framing holds.
    said = b'"MemoryLimit":true,"SwapLimit":true', b'"MemoryLimit":1,  "SwapLimit":false'
    cold_launcher.options = {"env": gate(change=lambda answer: answer.replace(*said)).env}
    try:
        assert memory_of(cold_launcher.up()) == (4 << 30, -1)
    finally:
        cold_launcher.options = {}
