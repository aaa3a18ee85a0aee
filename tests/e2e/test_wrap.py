"""weir wrap, as an ordinary user."""

import contextlib
import json
import os
import pty
import select
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from support.common import WEIR, Log, eventually, run
from support.keys import SECRET, is_absent
from support.origins import HttpOrigin, TcpOrigin, echo

# A sanitizer's own files and threads have no place in the sandbox.
pytestmark = pytest.mark.plain_build
PROBE = Path(__file__).parent / "support/probe.py"
FORGER = """
import socket, sys
IP_FREEBIND = 15
forged = socket.socket()
forged.setsockopt(socket.SOL_IP, IP_FREEBIND, 1)
forged.bind((sys.argv[1], 0))
forged.settimeout(1)
forged.connect(("169.254.212.2", 3128))
forged.sendall(f"GET http://{sys.argv[2]}/forged HTTP/1.0\\r\\n\\r\\n".encode())
print(forged.recv(99))
"""
TYPIST = """
import fcntl, termios
for key in b"touch typed\\n":
    fcntl.ioctl(0, termios.TIOCSTI, bytes([key]))
"""


def test_requests_are_judged_and_logged_and_the_key_stays_outside(user, certificate, keep):
    origin = keep(HttpOrigin(tls=certificate.server()))
    where = f"ok.test:{origin.port}"
    user.env["KEY"] = SECRET
    script = f"""curl -sS -H "X-Api-Key: $KEY" https://{where}/proxied
        curl -sS --noproxy '*' https://{where}/captured https://{where}/no
        env; cat /proc/*/environ"""
    flags = user.policy({"host": where, "paths": ["/proxied", "/captured"]})
    done = user.sh(script, *flags, "--secret", "KEY=ok.test", "--name", "mine")
    assert done.stdout.startswith("hellohelloweir refused")
    assert is_absent(SECRET, done.stdout)
    assert origin.targets == ["/proxied", "/captured"]
    assert origin.requests[0].fields["x-api-key"] == SECRET
    assert "path_not_allowed" in done.stderr
    user.log.expect({"container.name": "mine", "event.action": "http"}, 3)
    user.log.one({"event.action": "gateway-stopped"})
    user.weir("logs", "verify", check=True)


def test_an_npmrcs_cafile_is_overridden_only_where_all_tls_is_inspected(user):
    for inspect, cafile in ((True, "/.weir/ca.pem"), (False, "unset")):
        flags = user.policy({"host": "ok.test", "inspect": inspect})
        assert user.sh("echo ${npm_config_cafile-unset}", *flags).stdout.strip() == cafile


def test_the_hosts_network_is_out_of_reach_but_for_a_named_port(user, keep):
    tcp, service = keep(TcpOrigin(echo)), keep(HttpOrigin())
    abstract = keep(socket.socket(socket.AF_UNIX))
    abstract.bind(f"\0{user.home.name}")
    abstract.listen()
    shutil.copy(PROBE, user.project)
    dial = f"import socket; socket.socket(socket.AF_UNIX).connect('\\0{user.home.name}')"
    assert run("/usr/bin/python3", "-c", dial).returncode == 0
    with user.shell("--allow", f"host.docker.internal:{service.port}") as ask:
        assert "answered" not in ask(f"python3 probe.py 127.0.0.1 {tcp.port} leak")
        assert set(json.loads(ask(f"python3 probe.py 192.0.2.1 {tcp.port} leak")).values()) == {
            "failed"
        }
        assert "refused" in ask(f'python3 -c "{dial}"')
        assert ask(f"curl -s host.docker.internal:{service.port}") == "hello"
        for change in (
            "nft flush ruleset",
            "ip route del default",
            "unshare -Ur nft flush ruleset",
        ):
            assert "not permitted" in ask(change)
        assert ask("grep Cap /proc/self/status | cut -f2 | sort -u") == "0" * 16
    assert tcp.connections == 0


def test_a_source_address_proves_nothing(user, keep):
    origin = keep(HttpOrigin())
    where = f"ok.test:{origin.port}"
    with user.shell(*user.policy(where), "--name", "rich") as rich, user.shell() as poor:
        address = user.log.one({"event.action": "sandbox-started", "container.name": "rich"})[
            "source.ip"
        ]
        (user.project / "forge.py").write_text(FORGER)
        said = poor(f"python3 forge.py {address} {where}")
        assert " 200 " not in said
        assert "Errno" in said or "timed out" in said or " 403 " in said
        for source in ("127.0.0.1", "169.254.212.2"):
            assert "host_not_allowed" in poor(f"curl -s --interface {source} {where}/poor")
        assert rich(f"curl -s {where}/rich") == "hello"
    assert origin.targets == ["/rich"]


def test_files(user, keep):
    for folder in ("notes", "out"):
        (user.home / folder).mkdir()
    (user.home / "notes/a").write_text("read me")
    (user.home / "private").write_text("not for it")
    agent = keep(socket.socket(socket.AF_UNIX))
    agent.bind(str(user.home / "agent.sock"))
    flags = [*user.policy("a.test"), "--read", "../notes", "--write", user.home / "out"]
    with user.shell(*flags) as ask:
        assert ask("cat ../notes/a") == "read me"
        assert ask("touch made ../out/made ~/scratch /tmp/scratch") == ""
        for path in ("../notes/a", "/usr/x", "/etc/x", "/x", "policy.yaml"):
            assert "Read-only" in ask(f"touch {path}")
        assert "busy" in ask("mv made policy.yaml")
        assert "not permitted" in ask("unshare -Urm true")
        assert "not permitted" in ask("chmod u+s made")
        assert ask("chmod 755 made") == ""
        for path in (
            "~/private",
            "~/agent.sock",
            user.state,
            "/run/user",
            f"/proc/{os.getpid()}/cwd",
        ):
            assert "No such" in ask(f"ls {path}")
    assert (user.project / "made").exists()
    assert (user.home / "out/made").exists()
    assert not (user.home / "scratch").exists()


def test_the_mount_guard(user):
    (user.home / ".ssh").mkdir()
    (user.home / "other").mkdir()
    (user.project / "link").symlink_to(user.home / "other")
    (user.home / "other/link").symlink_to(user.project)
    for flags, options, cause in (
        (["--write", "../other", "--read", "../other/link"], {}, "could replace"),
        (["--read", user.home / ".ssh"], {}, "your credentials"),
        (["--write", "/"], {}, "it would give the agent"),
        (["--read", "/run"], {}, "it would give the agent"),
        (["--read", "missing"], {}, "does not exist"),
        (["--read", "link"], {}, "could replace"),
        (["--log", "log.jsonl"], {}, "could change"),
        ([], {"cwd": user.home}, "the current folder"),
    ):
        done = user.sh("echo ran", "--allow", "a.test", *flags, **options)
        assert (done.returncode, done.stdout, cause in done.stderr) == (125, "", True), done.stderr


def test_a_name_with_a_colon_mounts_nothing(user):
    run("git", "init", "-q", user.project, check=True)
    (modules := user.project / ".git/modules/a:b").mkdir(parents=True)
    (modules / "HEAD").touch()
    (modules.parent / "a").symlink_to(user.home)
    user.env["ANTHROPIC_API_KEY"] = SECRET
    done = user.sh("ls /b", "--agent", "claude")
    assert (done.returncode, done.stdout, "colon" in done.stderr) == (125, "", True)


def test_a_file_as_a_stream_cannot_be_opened_anew(user):
    given, kept = user.home / "given", user.home / "kept"
    given.write_bytes(data := os.urandom(300_000))
    kept.write_bytes(b"before\n")
    command = user.command("cat; echo aside >&2; : > /proc/self/fd/0; : > /proc/self/fd/1")
    with given.open() as source, kept.open("a") as sink:
        streams = {"stdin": source, "stdout": sink, "stderr": sink}
        subprocess.run(command, **streams, **user.options, timeout=60, check=True)
    assert given.read_bytes() == data
    assert kept.read_bytes() == b"before\n" + data + b"aside\n"
    with given.open() as source:
        user.sh("head -c 5 >/dev/null", stdin=source, check=True)
        assert os.lseek(source.fileno(), 0, os.SEEK_CUR) == 5


def test_a_folder_that_is_named_through_a_link(user):
    (user.home / "real").mkdir()
    (user.home / "link").symlink_to("real")
    user.sh("touch ~/link/made", "--write", user.home / "link", check=True)
    assert (user.home / "real/made").exists()
    assert "Docker" not in user.weir("ps").stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_root_does_not_bring_its_own_settings(user):
    words = ["--state", user.home / "roots", *user.flags, "--", "cat", "/etc/passwd", "/etc/shadow"]
    shown = run(WEIR, "wrap", *words, cwd=user.project, env=user.env).stdout
    assert shown == Path("/etc/passwd").read_text()


def test_the_environment_is_clean(user):
    user.env |= {"PRIVATE": "mine", "PASSED": "on", "LANG": "C.UTF-8"}
    shown = user.sh("env; cat /proc/*/environ", "-e", "PASSED", "-e", "SET=so").stdout
    assert {"PASSED=on", "SET=so", "LANG=C.UTF-8"} <= set(shown.splitlines())
    assert "PRIVATE" not in shown


def test_pipes_and_statuses(user):
    data = os.urandom(1 << 20)
    done = user.sh("cat; echo aside >&2; exit 7", input=data, text=False)
    assert (done.returncode, done.stdout, done.stderr) == (7, data, b"aside\n")
    assert user.sh("yes | head -1; sleep 600 & kill -9 $$").returncode == 137
    assert user.sh("kill -TERM 0").returncode == 143
    for command, status in (("no-such-program", 127), ("/etc/passwd", 126)):
        assert user.weir("wrap", *user.flags, "--", command).returncode == status
    (user.home / "bin").mkdir()
    shutil.copy("/usr/bin/true", user.home / "bin/mine")
    user.env["PATH"] += f":{user.home}/bin"
    assert "add --read" in user.weir("wrap", *user.flags, "--", "mine").stderr
    user.weir("wrap", *user.flags, "--read", "../bin", "--", "mine", check=True)


@pytest.mark.parametrize("name", ["INT", "TERM", "HUP", "KILL"])
def test_signals(user, name):
    marker = f"sleep 600.{os.getpid()}"
    command = user.command(f"trap 'exit 9' INT TERM HUP; {marker} & echo up; wait")
    with subprocess.Popen(command, stdout=subprocess.PIPE, **user.options) as process:
        process.stdout.readline()
        process.send_signal(signal.Signals[f"SIG{name}"])
        assert process.wait(15) == (-9 if name == "KILL" else 9)
    eventually(lambda: run("pgrep", "-f", marker).returncode == 1)
    user.log.one({"event.action": "sandbox-ended"})


@contextlib.contextmanager
def on_a_terminal(user, command):
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    process = subprocess.Popen(["setsid", "--ctty", *command], **streams, **user.options)

    def converse(keys, awaited):
        os.write(ours, keys.encode())
        shown = ""
        while awaited not in shown:
            assert select.select([ours], [], [], 15)[0], shown
            shown += os.read(ours, 4096).decode()
        return shown

    try:
        yield converse
    finally:
        os.close(ours)
        os.close(theirs)
        process.wait(15)


def test_a_terminal_has_job_control_and_cannot_be_typed_into(user):
    (user.project / "type.py").write_text(TYPIST)
    (user.project / "agent").write_text(
        "trap 'echo caught' INT; echo ready; while :; do read a && eval \"$a\"; done"
    )
    wrap = " ".join(user.command("")[:-3])
    with on_a_terminal(user, ["env", "PS1=outside> ", "dash", "-i"]) as converse:
        converse("", "outside>")
        assert "not permitted" in converse(f"{wrap} python3 type.py\n", "outside>")
        piped = "sh -c 'echo go$((1 + 1)); read a; echo $a$a; test -t 0 || test -t 2 || echo no$a'"
        converse(f"{wrap} {piped} | cat\n", "go2")
        assert "xx\r\nnox" in converse("x\n", "outside>")
        (user.project / "script").write_text(
            f"{wrap} sh -c 'echo begun; exec sleep 60'; touch went-on"
        )
        converse("bash script\n", "begun")
        converse("\x03", "outside>")
        assert not (user.project / "went-on").exists()
        converse(f"{wrap} sh -c 'echo $((4 * 5))x' & wait\n", "20x")
        converse(f"{wrap} sh agent\n", "ready")
        converse("\x03", "caught")
        converse("\x1a", "outside>")
        converse("fg\n", "agent")
        converse("echo $((6 * 7))x\n", "42x")
        converse("exit 5\n", "outside>")
        converse("echo $?x\n", "5x")
    assert not (user.project / "typed").exists()


def test_live_grants_and_two_at_once(user, keep):
    origin = keep(HttpOrigin())
    where = f"ok.test:{origin.port}"
    flags = user.policy("a.test")
    with user.shell(*flags, "--name", "one") as one, user.shell(*flags, "--name", "two") as two:
        assert [row.split()[0] for row in user.weir("ps").stdout.splitlines()] == [
            "NAME",
            "one",
            "two",
        ]
        assert user.weir("allow", where).returncode == 2
        user.weir("allow", where, "--sandbox", "one", check=True)
        assert one(f"curl -s {where}/one") == "hello"
        assert "host_not_allowed" in two(f"curl -s {where}/two")
        user.weir("revoke", where, "--sandbox", "one", check=True)
        assert "host_not_allowed" in one(f"curl -s {where}/revoked")
        user.policy(where)
        user.weir("reload", "two", check=True)
        assert two(f"curl -s {where}/reloaded") == "hello"
        with user.shell("--name", "two"):
            assert "several" in user.weir("allow", where, "--sandbox", "two").stderr
        assert "other flags" in user.sh("true", "--threads", "3").stderr
        user.sh("true", "--threads", "3", "--log", "../other.jsonl", check=True)
    assert origin.targets == ["/one", "/reloaded"]
    user.log.one({"event.action": "gateway-started"})


def test_many_that_come_and_go_keep_one_log_whole(user):
    command = user.command("true")
    for _ in range(3):
        started = [
            subprocess.Popen(command, stdin=subprocess.DEVNULL, **user.options) for _ in range(5)
        ]
        assert [process.wait(60) for process in started] == [0] * 5
    user.log.expect({"event.action": "sandbox-ended"}, 15)
    user.weir("logs", "verify", check=True)


def test_beside_another_gateway_it_names_a_log_of_its_own(user):
    user.sh("true", check=True)
    user.log.one({"event.action": "gateway-stopped"})
    command = [user.binary, "serve", "--listen", "127.0.0.1:0", "--allow", "a.test", *user.flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, **user.options) as other:
        other.stderr.readline()
        done = user.sh("curl -s no.test")
        other.terminate()
    assert "wrap.jsonl" in done.stderr
    Log(user.state / "log/wrap.jsonl").one({"event.reason": "host_not_allowed"})


def test_an_agents_profile(user):
    run("git", "init", "-q", user.project, check=True)
    user.env["ANTHROPIC_API_KEY"] = SECRET
    script = "printenv ANTHROPIC_API_KEY; cat ~/.claude.json; echo mine > ~/.claude.json"
    script += "; touch .git/hooks/a; git commit -qm first --allow-empty && echo committed"
    done = user.sh(script, "--agent", "claude")
    for expected in ("weir-placeholder", "hasCompletedOnboarding", "committed"):
        assert expected in done.stdout, done.stderr
    assert "Read-only" in done.stderr
    assert user.sh("cat ~/.claude.json", "--agent", "claude").stdout == "mine\n"
    assert [file.name for file in user.project.iterdir()] == [".git"]


def test_with_no_user_namespaces_it_says_so_and_runs_nothing(user):
    close = 'echo 0 > /proc/sys/user/max_user_namespaces && exec "$@"'
    done = run("unshare", "-Ur", "sh", "-c", close, "-", *user.command("touch ran"), **user.options)
    assert (done.returncode, "sysctl user.max_user_namespaces" in done.stderr) == (125, True)
    assert not (user.project / "ran").exists()
