"""`weir run` as a stand-in for `docker run`, and the gateway's life."""

import fcntl
import os
import pty
import shutil
import signal
import struct
import subprocess
import termios

import pytest

from support.common import WEIR, eventually, run
from support.images import oci_registry, write_root
from support.origins import HttpOrigin


def test_the_defaults_are_safe(launcher, engine):
    sandbox = launcher.start()
    status = launcher.inside(sandbox, "cat", "/proc/1/status").stdout
    assert "Name:\tdocker-init" in status
    assert "Uid:\t0" not in status
    assert "CapBnd:\t0000000000000000" in status
    assert "NoNewPrivs:\t1" in status
    limits = engine.inspect(sandbox)["HostConfig"]
    assert (limits["Memory"], limits["PidsLimit"]) == (4 << 30, 4096)
    assert 0 < limits["NanoCpus"] <= 4e9
    assert launcher.inside(sandbox, "sh", "-c", "touch ~/file").returncode == 0


def test_docker_flags(launcher, engine, tmp_path):
    tmp_path.chmod(0o755)
    (tmp_path / "file").write_text("mounted")
    flags = [
        "-v",
        ".:/data:ro",
        "-w",
        "/data",
        "-u",
        "12:34",
        "-e",
        "A=1 2",
        "-e",
        "B",
        "-e",
        "UNSET",
    ]
    script = 'echo "$A $B ${UNSET-none} $(id -u):$(id -g) $(cat file) $*"'
    done = launcher.weir(
        *(
            "run",
            *flags,
            "--entrypoint",
            "sh",
            launcher.image,
            "-c",
            script,
            "sh",
            "--help",
            "--",
            "-v",
        ),
        cwd=tmp_path,
        env=os.environ | {"B": "inherited"},
    )
    assert done.stdout == "1 2 inherited none 12:34 mounted --help -- -v\n"
    spelled = ["-ie=A=1", "-w/", "-w", "/etc", "--entrypoint=", launcher.image]
    assert (
        launcher.weir("run", *spelled, "sh", "-c", "echo $A $PWD $0", "-e=").stdout
        == "1 /etc -e=\n"
    )
    limits = engine.inspect(launcher.start("--cpus", "0.5", "--memory", "256m"))["HostConfig"]
    assert (limits["NanoCpus"], limits["Memory"]) == (5e8, 256 << 20)


def test_pipes_carry_any_bytes_and_keep_the_streams_apart(launcher):
    data = os.urandom(16 << 20)
    done = launcher.sh(
        "cat; echo aside >&2; exit 7", "-i", "--allow", "a.test", input=data, text=False
    )
    assert (done.returncode, done.stderr) == (7, b"aside\n")
    assert done.stdout == data
    assert launcher.sh("cat", input="unread without -i").stdout == ""
    assert launcher.containers("agent") == []
    eventually(lambda: not launcher.containers("holder"))


def test_a_closed_pipe_ends_the_sandbox(launcher):
    command = launcher.command("run", launcher.image, "yes")
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"y\n"
        process.stdout.close()
        assert process.wait(60) == 128 + signal.SIGPIPE
    assert launcher.containers("agent") == []


@pytest.mark.parametrize(
    ("script", "sent", "status"),
    [
        ("echo up; exec sleep 600", signal.SIGTERM, 143),
        ("trap 'exit 9' INT; echo up; sleep 600 & wait", signal.SIGINT, 9),
    ],
)
def test_signals_reach_the_agent(launcher, script, sent, status):
    command = launcher.command("run", launcher.image, "sh", "-c", script)
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"up\n"
        process.send_signal(sent)
        assert process.wait(60) == status
    assert launcher.containers("agent") == []
    eventually(lambda: not launcher.containers("holder"))


def test_signals_reach_the_agent_while_nobody_reads_its_output(launcher, engine):
    name = engine.new_name()
    command = launcher.command("run", "--name", name, launcher.image, "yes")
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        agent = engine.inspect(name)["State"]["Pid"]
        process.terminate()
        eventually(lambda: not os.path.exists(f"/proc/{agent}"))
        process.stdout.close()


def test_the_detach_keys_leave_the_sandbox_running(launcher):
    ours, theirs = pty.openpty()
    command = launcher.command("run", "-it", launcher.image, "sh", "-c", "echo up; sleep 600")
    with subprocess.Popen(command, stdin=theirs, stdout=theirs) as process:
        assert os.read(ours, 2) == b"up"
        os.write(ours, b"\x10\x11")
        assert process.wait(60) == 0
    assert len(launcher.sandboxes()) == 1


def test_a_terminal_is_raw_follows_its_size_and_is_restored(launcher):
    ours, theirs = pty.openpty()
    os.set_blocking(ours, False)
    mode = termios.tcgetattr(theirs)
    screen = bytearray()

    def shows(text):
        try:
            screen.extend(os.read(ours, 65536))
        except BlockingIOError:
            return text in screen

    def resize(rows, columns):
        fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    resize(31, 97)
    script = "trap 'exit 5' INT; while :; do stty size; sleep 0.1; done"
    command = [
        "setsid",
        "--ctty",
        *launcher.command("run", "-it", launcher.image, "sh", "-c", script),
    ]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        eventually(lambda: shows(b"31 97"))
        assert not termios.tcgetattr(theirs)[3] & termios.ISIG
        resize(40, 120)
        eventually(lambda: shows(b"40 120"))
        os.write(ours, b"\x03")
        assert process.wait(60) == 5
    assert termios.tcgetattr(theirs) == mode


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ("IMAGE no-such-program", 127, "no-such-program"),
        ("IMAGE /etc/passwd", 126, "Permission denied"),
        ("-it IMAGE true", 125, "not a TTY"),
        ("--memory lots IMAGE true", 125, "--memory"),
        ("--privileged IMAGE true", 125, "--privileged is refused"),
        ("--no-such IMAGE true", 125, "unknown flag"),
        ("-u nobody-here IMAGE true", 125, "nobody-here"),
    ],
)
def test_failures_have_dockers_statuses(launcher, words, status, cause):
    done = launcher.weir("run", *words.replace("IMAGE", launcher.image).split())
    assert done.returncode == status
    assert cause in done.stderr
    assert launcher.containers("agent") == []
    eventually(lambda: not launcher.containers("holder"))


def test_a_missing_image_is_pulled_or_ends_with_125(launcher, keep, tmp_path):
    registry = keep(oci_registry("present", write_root(tmp_path / "root.tar", []).read_bytes()))
    present, absent = (f"127.0.0.1:{registry.port}/{name}" for name in ("present", "absent"))
    pulled = launcher.weir("run", present, "echo", "ran")
    run("docker", "rmi", present)
    assert (pulled.returncode, pulled.stdout) == (0, "ran\n")
    assert f"Unable to find image '{present}' locally" in pulled.stderr
    failed = launcher.weir("run", absent, "echo", "ran")
    assert (failed.returncode, failed.stdout) == (125, "")
    assert "manifest unknown" in failed.stderr


def test_a_detached_sandbox_cleans_up_after_itself(launcher, engine):
    sandbox = launcher.start()
    assert launcher.sh("true", "--name", sandbox).returncode == 125
    assert list(launcher.sandboxes()) == [sandbox]
    engine.docker("stop", sandbox)
    eventually(lambda: not launcher.containers("agent") + launcher.containers("holder"))
    assert launcher.sandboxes() == {}


def test_run_starts_a_stopped_gateway_with_its_settings(cold_launcher, engine, policy, keep):
    launcher = cold_launcher.up()
    engine.docker("stop", launcher.gateway)
    assert "not running" in launcher.weir("ps").stderr
    origin = keep(HttpOrigin(address=engine.outside))
    assert (
        launcher.sh(f"curl ok.test:{origin.port}", *policy(f"ok.test:{origin.port}")).stdout
        == "hello"
    )
    other = launcher.weir("up", "--threads", "1", "--resolver", launcher.resolver.endpoint)
    assert other.returncode == 2
    assert "already up" in other.stderr


def test_two_state_folders_have_a_gateway_each_and_down_removes_just_one(
    launcher, cold_launcher, engine
):
    second = cold_launcher.up()
    assert second.address != launcher.address
    kept, removed = launcher.start(), second.start()
    assert removed in second.weir("down", check=True).stdout
    for kind in (["ps", "-a"], ["network", "ls"], ["volume", "ls"]):
        assert second.bridge not in engine.docker(*kind)
    assert second.containers("agent") == []
    assert list(launcher.sandboxes()) == [kept]
    assert second.log.all()[-1]["event.action"] == "gateway-stopped"


def test_the_default_uplink_leads_out_through_the_host(cold_launcher, engine, policy, keep):
    if not engine.private:
        pytest.skip("only the private engine's host has no route out")
    origin = keep(HttpOrigin(address=engine.outside))
    cold_launcher.weir("up", "--resolver", cold_launcher.resolver.endpoint, check=True)
    done = cold_launcher.sh(f"curl ok.test:{origin.port}", *policy(f"ok.test:{origin.port}"))
    assert done.stdout == "hello"


def test_an_ordinary_user_runs_it_and_reads_the_log(cold_launcher, engine):
    launcher = cold_launcher
    user = os.geteuid() or 4242
    if engine.private:
        launcher.binary = shutil.copy(WEIR, engine.folder)
        launcher.options = {
            "user": user,
            "group": user,
            "extra_groups": [engine.socket.stat().st_gid],
        }
        launcher.state.mkdir()
        os.chown(launcher.state, user, user)
    assert launcher.up().sh("curl -s http://no.test/ > /dev/null; id -u").stdout == f"{user}\n"
    assert "no.test" in launcher.weir("logs", "--denied", check=True).stdout
    assert launcher.log.path.stat().st_uid == user


def test_the_engine_is_found_as_docker_finds_it(launcher, engine, tmp_path):
    plain = {name: value for name, value in os.environ.items() if not name.startswith("DOCKER_")}
    missing = launcher.weir("ps", env=plain | {"DOCKER_HOST": f"unix://{tmp_path}/none"})
    assert missing.returncode == 1
    assert "cannot reach the Docker engine" in missing.stderr

    host = engine.docker("context", "inspect", "--format", "{{.Endpoints.docker.Host}}")
    plain["DOCKER_CONFIG"] = str(tmp_path)
    run("docker", "context", "create", "other", "--docker", f"host={host}", env=plain, check=True)
    run("docker", "context", "use", "other", env=plain, check=True)
    sandbox = launcher.start()
    assert sandbox in launcher.weir("ps", env=plain).stdout
