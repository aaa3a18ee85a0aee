"""Verifying a log with a public key alone."""

import base64
import hashlib
import json

import pytest

from support.common import WEIR, Log, run
from support.serve import Serve


class Audited:
    """A log of several writes, and what its auditor has."""

    def __init__(self, gateway, folder):
        self.gateway, self.folder = gateway, folder
        for batch in range(6):
            gateway.curl(f"http://refused.test/{batch}/[1-20]")
            gateway.log.one({"url.path": f"/{batch}/20"})
        self.key, self.held = folder / "public.pem", folder / "held.jsonl"
        self.key.write_text(run(WEIR, "logs", "key", "--state", gateway.state, check=True).stdout)
        self.held.write_text(
            run(WEIR, "logs", "checkpoint", "--log", gateway.log.path, check=True).stdout
        )
        gateway.close()
        self.lines = gateway.log.path.read_text().splitlines(keepends=True)
        self.ends = [at for at, line in enumerate(self.lines) if '"checkpoint"' in line]

    def verify(self, lines, *flags):
        (copy := self.folder / "copy.jsonl").write_text("".join(lines))
        return self.verify_file(copy, *flags)

    def verify_file(self, log, *flags):
        command = ["logs", "verify", "--log", log, "--public-key", self.key, *flags]
        return run(WEIR, *command, "--state", self.folder / "no-state")


@pytest.fixture
def audited(serve, tmp_path):
    return Audited(serve(), tmp_path)


def test_the_public_key_verifies_a_log_and_any_change_is_found(audited):
    lines, ends = audited.lines, audited.ends
    assert audited.verify(lines).stdout == f"Records 1 to {len(lines)} are intact.\n"
    inside = next(at for at in range(10, len(lines)) if at not in ends)
    end, next_end = ends[2], ends[3]

    def edited(at, old, new):
        assert old in lines[at]
        return [*lines[:at], lines[at].replace(old, new), *lines[at + 1 :]]

    stripped = json.loads(lines[-1])
    del stripped["weir"]["checkpoint"]
    changes = {
        "a record edited": edited(inside, "refused.test", "allowed.test"),
        "a checkpoint's record edited": edited(end, '"@timestamp":"2', '"@timestamp":"1'),
        "a field added after a checkpoint": edited(end, ',"previous"', ',"quiet":true,"previous"'),
        "a record removed": lines[:inside] + lines[inside + 1 :],
        "a write removed": lines[: end + 1] + lines[next_end + 1 :],
        "the first write removed": lines[ends[0] + 1 :],
        "a record put between writes": [*lines[: end + 1], lines[inside], *lines[end + 1 :]],
        "a record put first": [lines[inside], *lines],
        "a write repeated": lines[: next_end + 1] + lines[end + 1 :],
        "a record added": [*lines, lines[inside]],
        "the last checkpoint taken off": [*lines[:-1], json.dumps(stripped) + "\n"],
    }
    for what, changed in changes.items():
        done = audited.verify(changed)
        assert (done.returncode, "NOT intact" in done.stdout) == (1, True), what


def test_a_held_checkpoint_shows_that_the_end_was_cut_off(audited):
    cut = audited.lines[: audited.ends[2] + 1]
    assert audited.verify(cut).returncode == 0
    assert audited.verify(audited.lines, "--checkpoint", audited.held).returncode == 0
    for lines in (cut, []):
        done = audited.verify(lines, "--checkpoint", audited.held)
        assert (done.returncode, "the end was cut off" in done.stdout) == (1, True)
    # A shipped record serves too, however a collector has laid it out.
    audited.held.write_text(json.dumps(json.loads(audited.lines[-1]), indent=2, sort_keys=True))
    assert audited.verify(audited.lines, "--checkpoint", audited.held).returncode == 0
    assert audited.verify(audited.lines[:-1], "--checkpoint", audited.held).returncode == 1


def test_a_held_checkpoint_shows_that_earlier_ones_were_stripped(audited, resolver):
    """The key's owner takes them out, and lets weir sign what follows as if it were the first."""
    old = audited.gateway
    records = [json.loads(line) for line in audited.lines]
    for record in records:
        record["weir"].pop("checkpoint", None)
    old.log.path.write_text("".join(json.dumps(r, separators=(",", ":")) + "\n" for r in records))
    Serve(old.state.parent, resolver.endpoint, None).close()
    done = audited.verify_file(old.log.path, "--checkpoint", audited.held)
    assert (done.returncode, "it was rewritten" in done.stdout) == (1, True)


def test_a_log_that_the_keys_owner_wrote_anew_does_not_match_it(audited, resolver):
    old = audited.gateway
    old.log.path.write_text("".join(audited.lines[: audited.ends[2] + 1]))
    gateway = Serve(old.state.parent, resolver.endpoint, None)
    gateway.curl("http://other.test/[1-200]")
    gateway.close()
    assert audited.verify_file(old.log.path).returncode == 0
    for done in (
        audited.verify_file(old.log.path, "--checkpoint", audited.held),
        run(
            WEIR,
            "logs",
            "verify",
            "--log",
            old.log.path,
            "--state",
            old.state,
            "--checkpoint",
            audited.held,
        ),
    ):
        assert (done.returncode, "it was rewritten" in done.stdout) == (1, True)


def test_another_key_or_no_key_is_named(audited, serve):
    other = serve()
    audited.key.write_text(run(WEIR, "logs", "key", "--state", other.state).stdout)
    assert "another key" in audited.verify(audited.lines).stdout
    assert "did not sign" in audited.verify(audited.lines, "--checkpoint", audited.held).stderr
    audited.key.write_text((other.state / "seal.key").read_text())
    assert "not an Ed25519 public key" in audited.verify(audited.lines).stderr


def test_it_holds_across_rotation_and_retention(serve, tmp_path):
    gateway = serve(flags=["--log-max-size", "20kB", "--log-keep", "2"])
    gateway.curl("http://refused.test/[1-300]")
    (key := tmp_path / "key").write_text(run(WEIR, "logs", "key", "--state", gateway.state).stdout)
    gateway.close()
    done = run(WEIR, "logs", "verify", "--log", gateway.log.path, "--public-key", key, check=True)
    oldest = Log(gateway.log.path.with_suffix(".jsonl.2")).all()[0]["event.sequence"]
    assert oldest > 1
    assert done.stdout.startswith(f"Records {oldest} to ")


def test_the_manuals_description_is_enough_to_check_one_with_openssl(audited, tmp_path):
    record = json.loads(audited.lines[audited.ends[1]])
    checkpoint, last = record["weir"]["checkpoint"], record["event"]["sequence"]
    covered = "".join(audited.lines[checkpoint["first"] - 1 : last])
    digest = hashlib.sha256(covered[: covered.rindex(',"checkpoint":{')].encode()).hexdigest()
    assert digest == checkpoint["digest"]
    parts = ["weir checkpoint", checkpoint["first"], last, checkpoint["after"], digest]
    (tmp_path / "text").write_text("\n".join(map(str, parts)))
    (tmp_path / "signature").write_bytes(base64.b64decode(checkpoint["signature"]))
    files = ["-inkey", audited.key, "-in", tmp_path / "text", "-sigfile", tmp_path / "signature"]
    run("openssl", "pkeyutl", "-verify", "-pubin", "-rawin", *files, check=True)
