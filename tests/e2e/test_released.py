"""What was written against a release keeps working, and what it stored keeps opening.

Each folder of tests/released/ holds what one release did and wrote. A failure here is a broken
promise: mend weir, and never the folder.
"""

import base64
import contextlib
import gzip
import json
import os
import re
import shutil
import socket
import time
from datetime import datetime
from pathlib import Path
from urllib.request import urlopen

import jsonschema
import pytest
import yaml

from support import released, released_launcher, released_traffic
from support.common import ROOT, eventually, free_port, run
from support.engine import Launcher
from support.origins import Authority, HttpOrigin, reply
from support.released import lacking, weir_in
from support.released_launcher import sha256
from support.serve import LOOPBACK, Serve, write_policy

RELEASES = sorted(file.parent for file in ROOT.glob("tests/released/*/commands.json"))
assert RELEASES, "no release is recorded"


@pytest.fixture(scope="module", params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


def stored(release, name):
    return json.loads((release / f"{name}.json").read_text())


def assert_kept(before, now):
    assert before, "nothing was recorded"
    losses = lacking(before, now)
    assert not losses, "\n".join(losses)


def unpack(release, folder):
    """A copy with the modes and times that git does not keep."""
    shutil.copytree(release, folder, copy_function=shutil.copyfile)
    state = folder / "state"
    for path in (state, *state.rglob("*")):
        path.chmod(0o700 if path.is_dir() else 0o600)
    written = datetime.fromisoformat(released.records_in(state)[-1]["@timestamp"]).timestamp()
    for part in released.log_parts(state):
        os.utime(part, (written, written))
    # A CA lasts ten years. Outside them, only its dates are changed.
    ca = state / "ca/certificate.pem"
    times = (int(time.time()) + later for later in (0, 86400))
    if any(run("openssl", "verify", "-attime", at, "-CAfile", ca, ca).returncode for at in times):
        files = ["-in", ca, "-signkey", state / "ca/key.pem", "-out", ca]
        run("openssl", "x509", *files, "-days", 30, check=True)
    return folder


@pytest.fixture
def copy(release, tmp_path):
    return unpack(release, tmp_path / "release")


def test_the_comparison_allows_additions_and_nothing_else():
    before = {"a": 1, "b": [{"c": "x"}, {"c": "x"}]}
    assert not lacking(before, {"a": 1, "new": 2, "b": [{}, {"c": "x", "new": 3}, {"c": "x"}]})
    for change in ({"a": 2}, {"a": True}, {"a": "1"}, {"b": [{"c": "x"}]}, {"b": [{"c": "x"}, {}]}):
        assert lacking(before, before | change), change
    assert lacking(before, {"b": before["b"]}) == ["/a is gone"]


# Commands


def test_every_command_has_its_flags(release):
    flags = stored(release, "commands")["flags"]
    # A launcher runs these from its own image, and nothing that it has stored names them.
    flags = {command: flags[command] for command in flags.keys() - {"_relay", "_probe"}}
    assert_kept(flags, {command: released.flags_of(command) for command in flags})


def test_exit_codes(copy):
    codes = stored(copy, "commands")["exit_codes"]
    assert_kept(codes, {case: released.exit_code(copy, case) for case in codes})


def test_the_variables_for_a_client(copy):
    assert_kept(stored(copy, "commands")["variables"], released.variables_of(copy))


# Policies


def test_policies_give_the_same_verdicts(copy):
    table = stored(copy, "policies")["check"]
    assert_kept(table, {flags: released.verdicts(copy, flags, table[flags]) for flags in table})


def test_policies_get_the_same_review(copy):
    reviews = stored(copy, "policies")["lint"]
    assert_kept(reviews, {file: released.review(copy, file) for file in reviews})


def test_the_schema_takes_every_key(release):
    schema = json.loads((ROOT / "docs/policy.schema.json").read_text())
    for file in ("full.yaml", "presets.yaml", "shared/base.yaml"):
        jsonschema.validate(yaml.safe_load((release / "policies" / file).read_text()), schema)


# Traffic through weir serve


@pytest.fixture(scope="module")
def scenario(tmp_path_factory, authority):
    return released_traffic.play_scenario(tmp_path_factory.mktemp("scenario"), authority)


@pytest.mark.parametrize("part", ["steps", "life_cycle", "routes", "metrics", "exit_codes"])
def test_the_scenario_goes_as_it_did(release, scenario, part):
    assert_kept(stored(release, "scenario")[part], scenario[part])


def test_only_what_was_allowed_reached_an_origin(scenario):
    passed = {name for name, step in scenario["steps"].items() if step["status"] == 200}
    assert {name for name, step in scenario["steps"].items() if step["reached"]} == passed | {
        "name"
    }


def test_the_scenario_draws_every_reason_in_the_manual(scenario):
    table = (ROOT / "docs/policy.md").read_text().split("| reason | cause |")[1].split("\n\n")[0]
    listed = re.findall(r"`(\w+)`", " ".join(re.findall(r"^\|(.*?)\|", table, re.MULTILINE)))
    # No release has these yet.
    newer = {"quarantined", "unknown_client"}
    assert {step.get("reason") for step in scenario["steps"].values()} | newer == {*listed, None}


# The stored log


def test_the_log_is_read_whole(copy):
    records = released.records_in(copy / "state")
    parts = released.log_parts(copy / "state")
    assert len(parts) > 1
    whole = "".join(part.read_text() for part in parts)
    assert weir_in(copy, "logs", "--json", check=True).stdout == whole

    lines = weir_in(copy, "logs", check=True).stdout.splitlines()
    for line, record in zip(lines, records, strict=True):
        for field in ("destination.domain", "event.reason", "container.name"):
            assert record.get(field, "") in line

    # As logrotate leaves it.
    Path(f"{parts[0]}.gz").write_bytes(gzip.compress(parts[0].read_bytes()))
    parts[0].unlink()
    assert weir_in(copy, "logs", "--json", check=True).stdout == whole


def test_the_log_is_filtered_as_it_was(copy):
    for flags, sequences in stored(copy, "log")["filters"].items():
        assert released.sequences(copy, flags) == sequences, flags


def test_the_log_as_ocsf(copy):
    events = released.ocsf_events(copy)
    assert len(events) == len(released.records_in(copy / "state"))
    assert_kept(stored(copy, "log")["ocsf"], {str(at): event for at, event in enumerate(events)})


def test_the_log_is_summed_up_as_it_was(copy):
    facts = stored(copy, "log")["report"]
    assert_kept(facts, {sandbox: released.report_facts(copy, sandbox) for sandbox in facts})


def test_the_log_gives_the_same_draft(copy):
    allowed = stored(copy, "log")["suggest"]
    assert_kept(allowed, released.drafted_verdicts(copy, allowed))


def test_the_log_verifies_until_it_is_edited(copy):
    log, key = copy / "state/log/requests.jsonl", copy / "elsewhere.key"
    (copy / "state/seal.key").rename(key)
    verify = ["logs", "verify", "--log", log, "--key", key]
    last = released.records_in(copy / "state")[-1]["event.sequence"]
    assert str(last) in weir_in(copy, *verify, check=True).stdout
    oldest = released.log_parts(copy / "state")[0]
    oldest.write_text(oldest.read_text().replace("other.test", "ether.test", 1))
    assert weir_in(copy, *verify).returncode == 1


def assert_continued(release, folder):
    before, now = (released.records_in(one / "state") for one in (release, folder))
    assert now[: len(before)] == before
    assert now[len(before)]["event.action"] == "gateway-started"
    first = before[0]["event.sequence"]
    assert [one["event.sequence"] for one in now] == list(range(first, first + len(now)))
    weir_in(folder, "logs", "verify", "--key", release / "state/seal.key", check=True)


def test_serve_goes_on_with_the_stored_log_and_ca(release, copy, resolver, authority, keep):
    origin = keep(HttpOrigin(tls=authority.certify("ok.test").server()))
    where = f"ok.test:{origin.port}"
    ca = (copy / "state/ca/certificate.pem").read_text()
    patterns = [{"name": "badge", "regex": "BADGE-[0-9]{8}"}]
    policy = write_policy(
        copy / "policy.yaml", [where], private_networks=LOOPBACK, scan_patterns=patterns
    )
    log = copy / "state/log/requests.jsonl"
    gateway = keep(Serve(copy, resolver.endpoint, policy, ["--upstream-ca", authority.path], log))
    assert gateway.curl("--cacert", gateway.ca, f"https://{where}/").stdout == "hello"
    assert gateway.ca.read_text() == weir_in(copy, "ca").stdout == ca
    assert gateway.ask(f"http://{where}/BADGE-12345678").reason == "secret_found"
    gateway.close()
    assert origin.targets == ["/"]
    assert_continued(release, copy)

    # So a value can be followed across the upgrade.
    found = released.records_in(copy / "state")
    old, *_, new = (one for one in found if one.get("weir.finding.detector") == "badge")
    assert old["weir.finding.fingerprint"] == new["weir.finding.fingerprint"]


# The launcher's state, and a running gateway's leases


@pytest.fixture(scope="module")
def small_image(engine):
    if not engine.private:
        pytest.skip("needs root, for the stored subnet and the gateway's control volume")
    return released_launcher.small_image(engine)


class StoredAuthority(Authority):
    def __init__(self, folder):
        self.folder, self.path = folder, folder / "authority.pem"


class Upgraded(Launcher):
    """A release's state folder, with this test's listeners, network and image in place of those
    that were there at the recording."""

    def __init__(self, release, folder, engine, image, resolver, parent):
        super().__init__(engine, image, resolver, unpack(release, folder) / "state")
        self.folder, self.parent, self.recorded = folder, parent, stored(release, "launcher")
        self.options = {"cwd": folder}
        self.places = {
            "RESOLVER": resolver.endpoint,
            "UPLINK": engine.uplink,
            "PARENT": f"{engine.outside}:{parent.port}",
            "ADMIN": f"127.0.0.1:{free_port()}",
            "IMAGE": engine.inspect(image)["Id"],
        }
        (self.state / "gateway.json").write_text(self.moved(self.state / "gateway.json"))
        for mark in list(self.state.glob("confirmed/*")):
            assert mark.name == sha256(mark.read_text())
            mark.write_text(self.moved(mark))
            mark.rename(mark.with_name(sha256(mark.read_text())))
        users = self.state / "users" / sha256(self.recorded["places"]["IMAGE"])
        users.rename(users.with_name(sha256(self.places["IMAGE"])))

    def moved(self, file):
        now = {self.recorded["places"][name]: place for name, place in self.places.items()}
        return re.sub("|".join(map(re.escape, now)), lambda old: now[old[0]], file.read_text())

    def resume(self):
        self.sh("true", check=True)
        self.bridge = released_launcher.installation_name(self.state)
        self.gateway = f"{self.bridge}-gateway"
        described = self.engine.inspect(self.gateway)
        self.arguments = described["Args"]
        networks = described["NetworkSettings"]["Networks"]
        self.address = networks[self.bridge]["IPAddress"]
        # Before any test sends through it.
        assert set(networks) == {self.bridge, self.engine.uplink}
        assert f"--resolver={self.resolver.endpoint}" in self.arguments

    def secure_origin(self):
        tls = StoredAuthority(self.folder / "outside").certify("api.direct.test").server()
        return HttpOrigin(tls=tls, address=self.engine.outside, port=443)


@pytest.fixture(scope="module")
def resumed(release, engine, small_image, outside_resolver):
    parent = HttpOrigin(lambda _: reply(b"from the parent"), address=engine.outside)
    folder = engine.folder / engine.new_name()
    launcher = Upgraded(release, folder, engine, small_image, outside_resolver, parent)
    with contextlib.closing(parent), contextlib.closing(launcher):
        launcher.resume()
        yield launcher


@pytest.fixture
def upgraded(resumed):
    """A launcher whose gateway was started from the stored settings."""
    resumed.clear()
    return resumed


def test_the_remembered_settings_take_effect(release, upgraded, keep):
    secure = keep(upgraded.secure_origin())
    plain = keep(HttpOrigin(address=upgraded.engine.outside, port=80))
    script = """
        curl -sS --cacert /stored.pem https://api.direct.test/secure; echo
        curl -sS http://a.far.test/; echo
        curl -sS http://capped.direct.test/
        nslookup -type=a api.direct.test; id -un"""
    ca = upgraded.folder / "stored.pem"
    ca.write_text((upgraded.state / "ca/certificate.pem").read_text())
    ca.chmod(0o644)
    flags = ["--allow", ".direct.test", "--allow", "a.far.test", "-v", f"{ca}:/stored.pem:ro"]
    policy = write_policy(
        upgraded.folder / "own.yaml", [], private_networks=[upgraded.engine.outside]
    )
    said = upgraded.sh(script, "--policy", policy, *flags, check=True).stdout

    assert said.startswith("hello\nfrom the parent\n")
    assert (secure.targets, plain.targets) == (["/secure"], [])
    assert "deny_rule" in said
    assert "api.direct.test" in upgraded.resolver.asked
    login = upgraded.parent.heads[-1].fields["proxy-authorization"]
    assert base64.b64decode(login.split()[1]) == b"user:throw-away"
    assert "Address: 198.19.0.1\n" in said
    assert said.endswith("sandbox\n")
    assert upgraded.address.startswith("10.213.200.")
    limits = stored(release, "state/gateway")["limit_flags"]
    assert_kept([*limits, "--threads=1"], upgraded.arguments)
    with urlopen(f"http://{upgraded.places['ADMIN']}/healthz", timeout=15) as health:
        assert health.status == 200
    assert run("openssl", "pkey", "-pubout", "-in", release / "state/ca/key.pem").stdout == (
        run("openssl", "x509", "-pubkey", "-noout", "-in", ca, check=True).stdout
    )
    assert_continued(release, upgraded.folder)


def test_a_confirmed_address_is_not_asked_about_again(upgraded):
    assert upgraded.sh("true", "--preset", "npm").returncode == 0
    (upgraded.state / "confirmed").rename(upgraded.folder / "unconfirmed")
    assert upgraded.sh("true", "--preset", "npm").returncode == 125


def test_a_container_that_the_release_attached_is_given_back(upgraded):
    [notes] = upgraded.state.glob("attached/*")
    engine = upgraded.engine
    with released_launcher.plain_container(upgraded, "--network", upgraded.bridge) as container:
        notes.write_text(upgraded.moved(notes))
        notes.rename(notes.with_name(container))
        assert [row["STATE"] for row in upgraded.sandboxes().values()] == ["UNSEALED"]
        upgraded.weir("detach", container, check=True)
        [(network, endpoint)] = engine.inspect(container)["NetworkSettings"]["Networks"].items()
        assert (network, "mine" in endpoint["Aliases"]) == (engine.uplink, True)


def test_the_launchers_exit_codes_and_events(upgraded):
    now = released_launcher.play_launcher(upgraded)
    assert_kept({part: upgraded.recorded[part] for part in ("exit_codes", "life_cycle")}, now)


def as_if_just_written(file, clocks):
    """Moves the times in a file of the control volume on, by as long as it has been stored."""
    wall = int(time.time() * 1e3) - clocks["wall"]
    monotonic = int(time.monotonic() * 1e3) - clocks["monotonic"]
    text = re.sub(r'(?<="ends_at":)[1-9]\d*', lambda at: str(int(at[0]) + wall), file.read_text())
    return re.sub(r"(?m)(?<=^[un] )\d+", lambda at: str(int(at[0]) + monotonic), text)


def test_a_lease_is_taken_over(release, upgraded, keep):
    engine, recorded = upgraded.engine, upgraded.recorded
    plain = keep(HttpOrigin(address=engine.outside, port=80))
    secure = keep(upgraded.secure_origin())
    control = Path(released_launcher.control_folder(engine, upgraded.gateway))
    owner = control.stat()
    for file in release.glob("control/*-*"):
        (control / file.name).write_text(as_if_just_written(file, recorded["clocks"]))
        os.chown(control / file.name, owner.st_uid, owner.st_gid)
    holder = keep(socket.socket(socket.AF_UNIX))
    holder.settimeout(15)
    holder.connect(str(control / "socket"))
    replies = keep(holder.makefile("rb"))

    def say(name):
        holder.sendall((release / f"control/{name}.jsonl").read_bytes())
        answer = json.loads(replies.readline())
        # A released holder takes no reply of another version.
        assert (answer["version"], answer.get("error", "")) == (1, "")
        return answer

    say("lease")
    address = json.loads((release / "control/lease.jsonl").read_text())["lease"]["address"]
    assert upgraded.sandboxes()["agent"]["ADDRESS"] == address

    ca = upgraded.state / "ca/certificate.pem"
    flags = ["--network", upgraded.bridge, "--ip", address, "-v", f"{ca}:/ca.pem:ro"]
    with released_launcher.plain_container(upgraded, *flags) as agent:

        def ask(url, *more):
            proxy = ["--proxy", f"{upgraded.address}:3128", "--cacert", "/ca.pem"]
            shown = ["-o", "/dev/null", "-w", "%{http_code} %header{x-weir-reason}"]
            done = upgraded.inside(agent, "curl", "-sS", "-m", 15, *proxy, *shown, *more, url)
            return done.stdout.strip()

        def get(name, *more):
            return ask(f"http://{name}.direct.test/{name}", *more)

        # First, since looking the two known names up would spend a new budget too.
        assert get("three.few") == "403 over_budget"
        # Backwards, since a new table would count from the start.
        for name, synthetic in reversed(recorded["addresses"].items()):
            answer = upgraded.inside(agent, "nslookup", "-type=a", name, upgraded.address).stdout
            assert f"Address: {synthetic}\n" in answer
        assert [get(name) for name in ("granted", "timed", "flag")] == ["200"] * 3
        assert [get(name) for name in ("expired", "revoked")] == ["403 host_not_allowed"] * 2
        # Of each 3 kB, over 2 are spent.
        for name in ("life", "hour"):
            assert get(name, "-d", "a " * 750) == "403 over_budget"
            assert get(name, "-d", "a " * 100) == "200"
        assert plain.targets == ["/granted", "/timed", "/flag", "/life", "/hour"]
        key = "Authorization: Bearer weir-placeholder-API_KEY"
        assert ask("https://api.direct.test/", "-H", key) == "200"
        assert secure.requests[0].fields["authorization"] == "Bearer a-throw-away-value"

    assert say("release")["refusals"]["total"] == 5
    eventually(lambda: "agent" not in upgraded.sandboxes())
