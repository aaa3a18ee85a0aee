"""What /etc/weir lays down for every user, and root's view of them all."""

import os
import tempfile
from pathlib import Path

import pytest

from support.common import WEIR, Log, eventually, run
from support.daemons import NOBODY
from support.keys import github_token
from support.origins import HttpOrigin
from support.serve import LOOPBACK, write_policy

pytestmark = [pytest.mark.plain_build, pytest.mark.skipif(os.geteuid() != 0, reason="needs root")]


class Machine:
    """An /etc/weir that only the commands which are run through it see."""

    def __init__(self):
        self._folder = tempfile.TemporaryDirectory(prefix="weir-", dir="/tmp")
        root = Path(self._folder.name)
        root.chmod(0o755)
        self.etc, self.logs = root / "etc/weir", root / "logs"
        self.etc.mkdir(parents=True)
        self.logs.mkdir()
        self.logs.chmod(0o1733)
        (self.etc / "log.yaml").write_text(f"folder: {self.logs}\n")

    def command(self, words, user=0):
        mount = f'mount -t overlay overlay -o lowerdir={self.etc.parent}:/etc /etc && exec "$@"'
        become = ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"]
        return ["unshare", "-m", "sh", "-c", mount, "-", *become, *map(str, words)]

    def wrap(self, user, script, *flags):
        return run(
            *self.command(user.command(script, *flags), NOBODY), cwd=user.project, env=user.env
        )

    def log_of(self, name):
        (folder,) = self.logs.glob(f"{name}-*")
        return Log(folder / "requests.jsonl")

    def close(self):
        self._folder.cleanup()


@pytest.fixture
def machine(keep):
    return keep(Machine())


def test_its_ceiling_holds_beside_the_users_own_and_it_gets_every_record(machine, user, keep):
    origin = keep(HttpOrigin())
    hosts = {name: f"{name}.test:{origin.port}" for name in ("both", "machine", "own")}
    write_policy(
        machine.etc / "ceiling.yaml", [hosts["both"], hosts["machine"]], private_networks=LOOPBACK
    )
    own = write_policy(
        user.home / "own.yaml", [hosts["both"], hosts["own"]], private_networks=LOOPBACK
    )
    script = "curl -sS " + " ".join(f"http://{where}/{name}" for name, where in hosts.items())
    elsewhere = user.home / "elsewhere.jsonl"
    done = machine.wrap(
        user, script, *user.policy(*hosts.values()), "--ceiling", own, "--log", elsewhere
    )
    assert done.stdout.count("under the gateway's ceiling") == 2, done.stderr
    assert origin.targets == ["/both"]
    for log in (Log(elsewhere), machine.log_of("nobody")):
        log.one({"event.action": "gateway-stopped"})
        log.expect({"event.action": "http"}, 3)
        run(WEIR, "logs", "verify", "--log", log.path, "--state", user.state, check=True)


@pytest.mark.parametrize("damage", ["ceiling", "unreadable", "setting", "no folder", "squatter"])
def test_no_gateway_starts_without_them(machine, user, damage):
    assert machine.wrap(user, "echo ran").stdout == "ran\n"
    user.log.one({"event.action": "gateway-stopped"})
    if damage == "ceiling":
        (machine.etc / "ceiling.yaml").write_text("alow: [a.test]\nallow: []")
    elif damage == "unreadable":
        machine.etc.chmod(0o700)
    elif damage == "setting":
        (machine.etc / "log.yaml").write_text("folder: relative")
    elif damage == "no folder":
        (machine.etc / "log.yaml").write_text("folder: /no/such")
    else:
        os.chown(machine.log_of("nobody").path.parent, 1234, 1234)
    done = machine.wrap(user, "echo ran")
    assert (done.returncode, done.stdout) == (125, "")
    assert "/etc/weir/" in done.stderr


def test_an_engines_gateway_that_is_up_is_brought_under_them(
    machine, cold_launcher, engine, policy, keep
):
    launcher, origin = cold_launcher.up(), keep(HttpOrigin(address=engine.outside))
    hosts = [f"ok.test:{origin.port}", f"other.test:{origin.port}"]
    earlier = launcher.start(*policy(*hosts))
    write_policy(
        machine.etc / "ceiling.yaml",
        hosts[:1],
        private_networks=[engine.outside],
        on_alert="quarantine",
    )

    def weir_run(script, *flags):
        return run(
            *machine.command(launcher.command("run", *flags, launcher.image, "sh", "-c", script))
        )

    done = weir_run(f"curl -sS http://{hosts[0]}/ok http://{hosts[1]}/no", *policy(*hosts))
    assert "/etc/weir has changed" in done.stderr
    eventually(
        lambda: "ceiling" in launcher.inside(earlier, "curl", "-sS", f"http://{hosts[1]}/no").stdout
    )
    assert origin.targets == ["/ok"]
    machine.log_of("root").one({"url.path": "/ok"})
    assert "machine's logs" in weir_run("true", "-v", f"{machine.logs}:/logs").stderr

    weir_run(
        f"curl -s http://{hosts[0]}/{github_token()}; sleep 600",
        "-d",
        "--name",
        leaker := engine.new_name(),
    )
    eventually(lambda: engine.inspect(leaker)["State"]["Paused"])
    engine.docker("rm", "-f", leaker)


def test_roots_ps_all_shows_every_users_sandboxes(user, launcher, tmp_path):
    contained, wrapped = launcher.start(), launcher.engine.new_name()
    with user.shell("--name", wrapped):
        listed = run(WEIR, "ps", "--all", "--state", tmp_path)
        assert wrapped not in run(WEIR, "ps", "--state", tmp_path).stdout
    users = {row.split()[0]: row.split()[-1] for row in listed.stdout.splitlines()}
    assert (users["NAME"], users[contained], users[wrapped]) == ("USER", "root", "nobody")
