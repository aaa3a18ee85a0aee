"""Seeing and changing what is in force, and what the log says of each run."""

import getpass
import json
import os
import signal
import socket

import pytest
import yaml

from support.common import WEIR, eventually, run
from support.keys import SECRET, github_token, is_absent
from support.origins import HttpOrigin
from support.serve import LOOPBACK, write_policy

wrapped = pytest.mark.plain_build


def test_the_log_says_who_started_what_and_how_it_ended(launcher, engine, policy, tmp_path):
    key, name = github_token(), engine.new_name()
    (tmp_path / "data").mkdir()
    flags = [
        "--name",
        name,
        "-l",
        'team=a "b"',
        "-l",
        f"key={key}",
        "-v",
        f"{tmp_path}/data:/data:ro",
    ]
    words = ["sh", "-c", "exit 7", f"--token={key}", f"x{SECRET}", "long " * 2000]
    given = [*policy("a.test"), "--secret", "KEY=a.test"]
    launcher.weir("run", *flags, *given, launcher.image, *words, env=os.environ | {"KEY": SECRET})
    started = launcher.log.one({"event.action": "sandbox-started", "container.name": name})
    assert started["process.args"][:5] == ["sh", "-c", "exit 7", "[redacted]", "[redacted]"]
    assert started["process.args"][5].endswith("long l[cut]")
    assert {
        "user.name": getpass.getuser(),
        "host.name": socket.gethostname(),
        "container.image.name": launcher.image,
        "container.labels.team": 'a "b"',
        "container.labels.key": "[redacted]",
        "weir.policy.file": str(given[1]),
    }.items() <= started.items()
    assert f"{tmp_path}/data:/data:ro" in started["weir.mounts"]
    assert is_absent(key, text := launcher.log.path.read_text())
    assert is_absent(SECRET, text)
    ended = launcher.log.one({"event.action": "sandbox-ended", "container.name": name})
    assert (ended["process.exit_code"], ended["message"]) == (
        7,
        "0 refused; the agent exited with 7",
    )

    launcher.sh("sleep 60", "--timeout", "1", "--name", name := engine.new_name())
    assert (
        "--timeout"
        in launcher.log.one({"event.action": "sandbox-ended", "container.name": name})["message"]
    )


@wrapped
def test_the_digest_follows_the_rules_and_not_the_files_name(user):
    for number, (file, rule) in enumerate([("a", "a.test"), ("b", "a.test"), ("a", "b.test")]):
        user.sh(
            "exit 0", "--policy", write_policy(user.home / file, [rule]), "--name", f"run{number}"
        )
    starts = user.log.expect({"event.action": "sandbox-started", "user.name": user.name}, 3)
    first, renamed, changed = (start["weir.policy_digest"] for start in starts)
    assert first == renamed != changed
    assert f"{user.project}:{user.project}" in starts[0]["weir.mounts"]
    user.log.expect({"event.action": "sandbox-ended", "process.exit_code": 0}, 3)


@wrapped
def test_rules_shows_rules_grants_and_budgets_and_revoke_takes_a_host(user, keep):
    origin = keep(HttpOrigin())
    where = f"ok.test:{origin.port}"
    rules = [{"host": where, "methods": ["POST"], "upload_budget": "1MB/hour"}, "*.wild.test"]
    with user.shell(*user.policy(*rules, deny=["bad.test"]), "--name", "agent") as shell:
        assert shell(f"curl -sS -d x http://{where}/") == "hello"
        user.weir("allow", f"{{host: '{where}', methods: [GET]}}", "--for", "1h", check=True)
        assert "for the preset, write --preset pypi" in user.weir("allow", "pypi").stderr
        user.weir("allow", "--preset", "pypi", check=True)
        assert "needs an address" in user.weir("allow", "--preset", "npm").stderr

        shown = json.loads(user.weir("rules", "--json", check=True).stdout)
        assert [(r["action"], r["rule"]) for r in shown["rules"][1:]] == [
            ("allow", '"*.wild.test"'),
            ("deny", "bad.test"),
        ]
        assert [(g["user"], bool(g["ends_at"])) for g in shown["grants"]] == [
            (user.name, True),
            (user.name, False),
            (user.name, False),
        ]
        upload, names = shown["budgets"][:2]
        assert (upload["amount"], upload["seconds"], names["key"]) == (10**6, 3600, "name_budget")
        assert 0 < upload["used"] < 1000
        text = user.weir("rules", "--sandbox", "agent", check=True).stdout
        assert all(part in text for part in ("{preset: pypi}", "of 1MB/hour", "bad.test"))

        lost = user.weir("revoke", "ok.test", check=True).stdout
        assert ("[GET]" in lost, "[POST]" in lost) == (True, True)
        assert (
            shell(f"curl -sS -d x http://{where}/; curl -sS http://{where}/").count(
                "host_not_allowed"
            )
            == 2
        )
        user.weir("revoke", "--preset", "pypi", check=True)
        assert user.weir("revoke", "--host", "ok.test").returncode == 2
    assert len(origin.requests) == 1


@wrapped
def test_revoking_a_grant_leaves_the_policys_other_rules_on_that_host(user, keep):
    origin = keep(HttpOrigin())
    where = f"ok.test:{origin.port}"
    with user.shell(*user.policy({"host": where, "methods": ["GET"]})) as shell:
        for flags, answer in (([], "hello"), (["--host"], "weir refused")):
            user.weir("allow", where, check=True)
            user.weir("revoke", *flags, where, check=True)
            assert shell(f"curl -sS http://{where}/").startswith(answer)


@wrapped
def test_reload_all_reloads_each_and_failing_tests_are_a_warning(user, keep):
    origin = keep(HttpOrigin())
    where = f"ok.test:{origin.port}"
    good, bad = (write_policy(user.home / name, ["a.test"]) for name in ("good", "bad"))
    with (
        user.shell("--policy", bad, "--name", "first") as first,
        user.shell("--policy", good, "--name", "second") as second,
        user.shell("--allow", "a.test", "--name", "third"),
    ):
        write_policy(
            good, [where], private_networks=LOOPBACK, tests=[{"deny": where}, {"allow": where}]
        )
        bad.write_text(f"allow: [{where}]\ndenny: []")
        done = user.weir("reload", "--all")
        assert done.returncode == 2
        assert done.stdout == "second now has 1 rule\nthird has no policy file to read\n"
        assert "first: " in done.stderr
        assert done.stderr.count("test failed") == 1
        assert second(f"curl -sS http://{where}/") == "hello"
        assert "host_not_allowed" in first(f"curl -sS http://{where}/")
    done = user.sh("echo ran", "--policy", good)
    assert (done.stdout, "test failed: deny:" in done.stderr) == ("ran\n", True)


def test_run_and_serve_warn_of_failing_tests(serve, launcher, policy):
    tests = [{"allow": "b.test"}, {"allow": "a.test"}]
    assert (
        launcher.sh("true", *policy("a.test", tests=tests), check=True).stderr.count("test failed")
        == 1
    )
    gateway = serve("a.test", tests=tests)
    assert gateway.errors.count("test failed: allow: b.test gives host_not_allowed") == 1
    gateway.process.send_signal(signal.SIGHUP)
    eventually(lambda: gateway.errors.count("test failed") == 2)


@wrapped
def test_a_draft_runs_the_task_that_it_came_from(user, certificate, keep):
    origin, mirror = keep(HttpOrigin(tls=certificate.server())), keep(HttpOrigin())
    docs, api = (f"https://{host}:{origin.port}" for host in ("ok.test", "a.ok.test"))
    index = f"http://mirror.test:{mirror.port}/simple/"
    user.env |= {"KEY": SECRET, "ANTHROPIC_API_KEY": "fake-" + SECRET[::-1]}

    def task(page, number):
        return f"""curl -fsS {docs}/guide/intro.html {docs}/guide/{page}.html {index}six/ &&
            curl -fsS -H "X-Api-Key: $KEY" -d x {api}/issues/{number}/comments"""

    flags = ["--agent", "claude", "--preset", f"pypi={index}", "--secret", "KEY=a.ok.test"]
    user.sh(
        task("setup", 17), *user.policy(), *flags, "--report-only", "--name", "trial", check=True
    )
    user.sh("curl -s http://unrelated.test/", "--preset", "crates", "--name", "other")
    (draft := user.home / "draft.yaml").write_text(
        user.weir("suggest", "--sandbox", "trial").stdout
    )
    assert yaml.safe_load(draft.read_text())["agent"] == "claude"
    assert "crates" not in draft.read_text()
    assert is_absent(SECRET, draft.read_text())

    origin.forget()
    assert user.sh(task("usage", 18), "--policy", draft, check=True).stdout == "hello" * 4
    assert origin.requests[-1].fields["x-api-key"] == SECRET
    for method, url in [
        ("GET", f"{docs}/admin/a.html"),
        ("POST", f"{docs}/guide/a.html"),
        ("POST", f"{api}/issues/18/close"),
    ]:
        assert user.weir("check", "--policy", draft, "-X", method, url).returncode == 1, url


def test_a_draft_narrows_github_to_the_repositories_seen(tmp_path):
    def record(number, url, **more):
        host, path = url.split("/", 1)
        return {
            "event": {"sequence": number, "action": "http", "type": ["allowed"]}
            | more.pop("event", {}),
            "container": {"id": "1", "name": "trial"},
            "destination": {"domain": host, "port": 443},
            "http": {"request": {"method": "GET"}},
            "url": {"scheme": "https", "path": f"/{path}"},
        } | more

    urls = [
        "api.github.com/repos/Acme/site/issues/1",
        "raw.githubusercontent.com/acme/tools/main/a",
    ]
    policy = {"policy_digest": "x", "policy": {"presets": ["github"], "report_only": True}}
    started = {
        "event": {"sequence": 1, "action": "sandbox-started"},
        "container": {"id": "1"},
        "weir": policy,
    }
    kept = [
        started,
        *(
            record(2, url, rule={"name": "--preset github"})
            for url in [*urls, "api.github.com/user"]
        ),
    ]
    drafted = [
        record(2, url, event={"reason": "host_not_allowed"})
        for url in [*urls, "api.github.com/user"]
    ]
    for records in (kept, drafted):
        draft = run(
            WEIR, "suggest", "--log", "-", input="".join(json.dumps(r) + "\n" for r in records)
        ).stdout
        assert yaml.safe_load(draft)["allow"] == [
            {"preset": "github", "repos": ["acme/site", "acme/tools"]},
            {
                "host": "api.github.com",
                "ports": [443],
                "methods": ["GET", "HEAD"],
                "paths": ["/user"],
            },
        ]


@wrapped
def test_the_report_keeps_runs_apart_and_says_what_was_reached(user, keep):
    origin = keep(HttpOrigin())
    port = origin.port
    (user.project / "late").write_text("a " * 200_000 + github_token())
    flags = [*user.policy(f"ok.test:{port}", f"cut.test:{port}", "down.test:1"), "--name", "same"]
    user.sh(
        f"curl -s http://ok.test:{port}/ http://down.test:1/; curl -s -T late http://cut.test:{port}/up",
        *flags,
    )
    user.sh(f"curl -s http://new.test:{port}/", *flags, "--report-only")
    first, second = user.weir("report", check=True).stdout.split("same (")[1:]
    assert ("--report-only" in first, "ran with --report-only" in second) == (False, True)
    assert f"started by {user.name} on {socket.gethostname()}" in first
    alert = user.log.one({"event.kind": "alert"})
    assert (
        f"{alert['@timestamp'][:19]}Z  blocked  {alert['weir.finding.detector']} in body  PUT http://cut.test:{port}/up"
        in first
    )
    reached = first.split("Hosts reached")[1].split("\n\n")[0]
    assert [host in reached for host in ("ok.test", "cut.test", "down.test")] == [
        True,
        False,
        False,
    ]
    page = user.weir("report", "--html", "-").stdout
    assert [part.count("<svg") for part in page.split("<h2")] == [0, 2, 2]
