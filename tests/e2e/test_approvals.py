"""Requests that wait for a person, under --ask."""

import json
import os
import pty
import re
import select
import subprocess

import pytest

from support.common import eventually, run
from support.keys import SECRET, github_token, is_absent
from support.origins import HttpOrigin, TcpOrigin, echo
from support.serve import write_policy

pytestmark = pytest.mark.plain_build
STATUS = "curl -sS -o /dev/null -w '%{http_code}'"


@pytest.fixture
def origin(certificate, keep):
    return keep(HttpOrigin(tls=certificate.server()))


def question_of(user, waiting=1):
    (question,) = eventually(lambda: [q for q in user.pending() if q["waiting"] == waiting])
    return question


@pytest.mark.parametrize("way", ["--http1.1", "--http2", "--noproxy '*'", "-A ''"])
def test_a_request_waits_unresolved_and_completes_once_approved(user, origin, resolver, way):
    url = f"https://ok.test:{origin.port}/notes"
    with user.shell(*user.policy(), "--ask", "--name", "agent") as shell:
        shell.start(f"curl -sS {way} -d text '{url}?to=someone'")
        question = question_of(user)
        rule = f"{{host: ok.test, ports: [{origin.port}], methods: [POST], paths: [/notes]}}"
        assert (question["sandbox"], question["host"], question["rule"]) == (
            "agent",
            "ok.test",
            rule,
        )
        assert question["request"] == f"POST {url}?to=*, with a body"
        assert (resolver.asked, origin.connections) == ([], 0)

        assert rule in user.weir("approve", question["id"], check=True).stdout
        assert shell.output() == "hello"
        assert [(r.target, r.body) for r in origin.requests] == [("/notes?to=someone", b"text")]
        assert shell(f"curl -sS -d more {url}") == "hello"
        assert user.pending() == []
    user.log.one({"event.action": "question-asked", "event.id": question["id"], "rule.name": rule})
    user.log.one(
        {"event.action": "question-approved", "event.id": question["id"], "user.name": user.name}
    )
    assert not [
        r for r in user.log.all() if "denied" in r["event.type"] and r["event.action"] != "dns"
    ]


@pytest.mark.parametrize("way", ["--http1.1", "--http2"])
def test_an_answer_leaves_other_questions_about_that_host_waiting(user, origin, way):
    with user.shell(*user.policy(), "--ask") as shell:
        shell.start(
            f"for p in a b c; do {STATUS} {way} https://ok.test:{origin.port}/$p & done; wait"
        )
        eventually(lambda: len(user.pending()) == 3)
        asked = [question["id"] for question in user.pending()]
        for done, question in enumerate(asked, 1):
            user.weir("approve", question, check=True)
            eventually(lambda done=done: len(origin.targets) == done)
            assert [question["id"] for question in user.pending()] == asked[done:]
        assert shell.output() == "200" * 3


def test_repeats_fold_and_once_lets_exactly_one_pass(user, origin):
    url = f"https://ok.test:{origin.port}/"
    with user.shell(*user.policy(), "--ask") as shell:
        shell.start(f"for i in 1 2 3; do {STATUS} {url} & done; wait")
        first = question_of(user, waiting=3)
        user.weir("approve", "--once", first["id"], check=True)
        second = question_of(user, waiting=2)
        assert second["id"] != first["id"]
        user.weir("reject", second["id"], check=True)
        assert sorted(re.findall("...", shell.output())) == ["200", "403", "403"]
        assert "a person has rejected it" in shell(f"curl -sS {url}")
        assert user.pending() == []
        assert "no open question" in user.weir("approve", first["id"]).stderr
    assert origin.targets == ["/"]
    passed = user.log.one({"http.response.status_code": 200, "event.action": "http"})
    assert passed["rule.name"] == f"question {first['id']}, approved once"
    assert "weir.report_only" not in passed
    user.log.expect({"event.action": "http", "event.reason": "host_not_allowed"}, 3)


@pytest.mark.parametrize("ending", ["weir gives up", "the client gives up"])
def test_one_that_timed_out_is_approved_for_the_retry_and_not_sent_late(user, origin, ending):
    url = f"https://ok.test:{origin.port}/"
    limit, flag = ("1s", "") if ending == "weir gives up" else ("1m", "--http1.1 -m 1")
    with user.shell(*user.policy(), "--ask", "--ask-timeout", limit) as shell:
        said = shell(f"curl -sS {flag} -d first {url}")
        question = question_of(user, waiting=0)
        assert flag or f"weir approve {question['id']}" in said
        user.weir("approve", "--once", question["id"], check=True)
        assert shell(f"curl -sS -d second {url}") == "hello"
        assert "hello" not in shell(f"curl -sS -m 2 -d third {url}")
    assert [request.body for request in origin.requests] == [b"second"]


def test_an_answer_for_a_time_ends_and_any_path_keeps_the_method(user, origin):
    url = f"https://ok.test:{origin.port}"
    with user.shell(*user.policy(), "--ask") as shell:
        shell.start(f"curl -sS {url}/a")
        user.weir("approve", question_of(user)["id"], "--for", "3s", "--any-path", check=True)
        assert (shell.output(), shell(f"curl -sS {url}/b")) == ("hello", "hello")
        shell(f"curl -sS -m 0.5 -d x {url}/b")
        user.log.one({"event.action": "grant-expired"})
        shell(f"curl -sS -m 0.5 {url}/a")
        assert [q["request"].split()[0] for q in user.pending()] == ["POST", "GET"]
    assert origin.targets == ["/a", "/b"]


def test_what_no_person_may_allow_is_refused_at_once(user, origin, keep):
    plain = keep(HttpOrigin())
    port = origin.port
    ceiling = write_policy(
        user.home / "ceiling.yaml",
        [f"*.ok.test:{port}", f"127.0.0.1:{plain.port}"],
        private_networks=["127.0.0.1"],
    )
    user.env["KEY"] = SECRET
    (user.project / "key").write_text(github_token())
    flags = user.policy(deny=["denied.ok.test"], secrets=[{"name": "KEY", "hosts": ["api.test"]}])
    with user.shell(*flags, "--ask", "--ceiling", ceiling) as shell:
        for arguments, reason in [
            (f"https://denied.ok.test:{port}/", "deny_rule"),
            (f"https://other.test:{port}/", "ceiling"),
            (f"--noproxy '' http://127.0.0.1:{plain.port}/", "host_not_allowed"),
            (f"https://a.ok.test:{port}/$(cat key)", "secret_found"),
            (f"-d @key https://a.ok.test:{port}/", "secret_found"),
        ]:
            assert reason in shell(f"curl -sS -m 20 {arguments}"), arguments
        assert user.log.find({"event.action": "question-asked"}) == []
        shell.start(f"curl -sS https://a.ok.test:{port}/fine")
        user.weir("approve", question_of(user)["id"], check=True)
        assert shell.output() == "hello"
    assert (origin.targets, plain.connections) == (["/fine"], 0)


@pytest.mark.parametrize("answer", [[], ["--once"]])
def test_every_other_guard_holds_after_an_approval(user, origin, answer):
    url = f"https://ok.test:{origin.port}"
    user.env["KEY"] = SECRET
    (user.project / "late").write_text("a " * 1_000_000 + github_token())
    with user.shell(*user.policy(), "--ask", "--secret", "KEY=ok.test") as shell:
        for arguments, outcome in [
            (f"-H 'Authorization: Bearer anothers' {url}/foreign", "foreign_credential"),
            (f"--data-binary @late {url}/late", "secret_found"),
            (f'-H "X-Api-Key: $KEY" {url}/own', "hello"),
        ]:
            shell.start(f"curl -sS {arguments}")
            user.weir("approve", question_of(user)["id"], *answer, check=True)
            assert outcome in shell.output()
    assert [(r.target, r.fields["x-api-key"]) for r in origin.requests] == [("/own", SECRET)]
    assert is_absent(SECRET, user.log.path.read_text())


def test_a_name_that_resolves_to_a_private_address_stays_closed(user, origin):
    with user.shell("--ask") as shell:
        shell.start(f"curl -sS https://ok.test:{origin.port}/")
        user.weir("approve", question_of(user)["id"], check=True)
        assert "private_address" in shell.output()
    assert origin.connections == 0


def test_a_large_upload_arrives_whole_after_the_wait(user, origin):
    (user.project / "big").write_bytes(body := b"0123456789 " * 500_000)
    with user.shell(*user.policy(), "--ask") as shell:
        for version in ("--http1.1", "--http2"):
            shell.start(f"curl -sS {version} -T big https://ok.test:{origin.port}/big")
            user.weir("approve", "--once", question_of(user)["id"], check=True)
            assert shell.output() == "hello"
    assert [request.body == body for request in origin.requests] == [True, True]


@pytest.mark.parametrize("answer", [[], ["--once"]])
def test_a_raw_connection_is_asked_about_with_lints_warning(user, keep, answer):
    server = keep(TcpOrigin(echo))
    talk = f"s = socket.create_connection(('db.test', {server.port}));"
    talk += "s.send(b'\\0ping'); print(s.recv(9))"
    with user.shell(*user.policy(), "--ask") as shell:
        shell.start(f'python3 -c "import socket; {talk}"')
        question = question_of(user)
        assert question["rule"] == f"{{host: db.test, ports: [{server.port}], protocol: tcp}}"
        assert "unopened" in question["warnings"][0]
        assert server.connections == 0
        user.weir("approve", question["id"], *answer, check=True)
        assert "ping" in shell.output()


def test_where_tls_is_not_opened_the_connection_is_asked_about(user, origin, authority):
    with user.shell(*user.policy(inspect=False), "--ask") as shell:
        (user.project / "root.pem").write_text(authority.path.read_text())
        shell.start(f"curl -sS --cacert root.pem https://ok.test:{origin.port}/")
        question = question_of(user)
        assert question["request"] == f"a connection to ok.test:{origin.port}"
        user.weir("approve", question["id"], check=True)
        assert shell.output() == "hello"


def test_a_push_is_offered_a_rule_that_judges_its_branches_and_never_once(user, origin):
    with user.shell(*user.policy(), "--ask") as shell:
        shell(
            f"curl -sS -m 1 'https://ok.test:{origin.port}/a.git/info/refs?service=git-receive-pack'"
        )
        question = question_of(user, waiting=0)
        assert 'push: ["agent/**"]' in question["rule"]
        assert "cannot pass just once" in user.weir("approve", "--once", question["id"]).stderr
    assert origin.connections == 0


def test_a_flood_of_questions_is_bounded_and_a_grant_frees_those_that_wait(user, origin):
    url = f"https://ok.test:{origin.port}"
    with user.shell(*user.policy(), "--ask") as shell:
        shell.start(
            f"curl -sS --no-progress-meter -Z --parallel-max 60 -o /dev/null '{url}/[1-60]'"
        )
        refused = user.log.expect({"event.action": "http", "event.reason": "host_not_allowed"}, 40)
        assert "20 questions of this sandbox are open" in refused[0]["message"]
        assert (len(user.pending()), origin.connections) == (20, 0)
        user.weir("allow", f"ok.test:{origin.port}", check=True)
        shell.output()
        assert (user.pending(), len(origin.targets)) == ([], 20)
    user.log.expect({"event.action": "question-asked"}, 20)


def test_the_users_command_is_told_and_a_sandboxs_text_stays_text(user, origin):
    told = user.home / "told"
    notify = 'printf "%s\\n" "$WEIR_EVENT" "$WEIR_ID" "$WEIR_REQUEST"'
    notify += f" > {told}.new; mv {told}.new {told}"
    url = f"https://ok.test:{origin.port}/$(touch$IFS{user.home}/ran);`id`"
    done = user.sh(f"curl -sS -g -m 1 '{url}'", "--ask", "--notify", notify)
    event, number, request = eventually(lambda: told.exists() and told.read_text().splitlines())
    assert (event, request) == ("question", f"GET {url}")
    assert f"answer with weir approve {number}" in done.stderr
    assert not (user.home / "ran").exists()


def test_approve_with_no_id_takes_questions_in_turn(user, origin):
    url = f"https://ok.test:{origin.port}"
    ours, theirs = pty.openpty()
    shown = ""

    def answer(prompts, word):
        def has_come():
            nonlocal shown
            while select.select([ours], [], [], 0)[0]:
                shown += os.read(ours, 9999).decode()
            return shown.count("[q]uit?") == prompts

        eventually(has_come)
        os.write(ours, word.encode() + b"\n")

    with user.shell(*user.policy(), "--ask") as shell:
        assert user.weir("approve").returncode == 2
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        with subprocess.Popen([user.binary, "approve"], **streams, **user.options) as interview:
            shell.start(f"{STATUS} {url}/yes; {STATUS} {url}/no; {STATUS} -m 1 {url}/last")
            for prompts, word in enumerate(["what?", "10m", "n", "q"], 1):
                answer(prompts, word)
            assert interview.wait(10) == 0
        assert shell.output().startswith("200403")
    assert f"GET {url}/yes" in shown
    assert "for 600 s" in shown
    assert origin.targets == ["/yes"]


def test_in_a_container_only_the_host_can_answer(launcher, engine, policy, keep):
    origin = keep(HttpOrigin(address=engine.outside))
    name = engine.new_name()
    script = f"ls /control; curl -sS --noproxy '*' http://new.test:{origin.port}/"
    command = launcher.command(
        "run", "--ask", "--name", name, *policy(), launcher.image, "sh", "-c", script
    )
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as agent:
        question = json.loads(eventually(lambda: launcher.weir("pending", "--json").stdout))
        assert (question["sandbox"], origin.connections) == (name, 0)
        assert "new.test" not in launcher.resolver.asked
        assert "weir pending" in launcher.weir("ps").stderr
        launcher.weir("approve", question["id"], "--for", "1m", check=True)
        output, errors = agent.communicate(timeout=30)
    assert (output, origin.targets) == ("hello", ["/"])
    assert "/control: No such file" in errors
    assert f"weir approve {question['id']}" in errors


def test_flags_that_make_no_sense_together_are_refused(user):
    for flags in (
        ["--ask", "--report-only"],
        ["--ask-timeout", "1m"],
        ["--ask", "--ask-timeout", "2h"],
    ):
        done = run(*user.command("echo ran", *flags), **user.options)
        assert (done.returncode, done.stdout) == (125, ""), done.stderr
