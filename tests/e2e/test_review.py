"""Writing and reviewing a policy: include, lint, suggest, the schema and the manual."""

import json
import re

import jsonschema
import pytest
import yaml

from support.common import ROOT, WEIR, run
from support.keys import github_token
from support.origins import HttpOrigin
from support.serve import write_policy

SCHEMA = json.loads((ROOT / "docs/policy.schema.json").read_text())


def write(folder, **files):
    for name, text in files.items():
        (path := folder / name.replace("__", "/")).parent.mkdir(exist_ok=True)
        path.write_text(text)


def reasons(policy, *targets, method="GET"):
    done = run(WEIR, "check", "--policy", policy, "--json", "-X", method, *targets)
    assert done.returncode in (0, 1), done.stderr
    return [json.loads(line)["reason"] for line in done.stdout.splitlines()]


def lint(tmp_path, *allow, **more):
    file = write_policy(tmp_path / "p.yaml", allow, **more)
    return json.loads(run(WEIR, "lint", "--policy", file, "--json").stdout)


def test_includes_add_up_from_the_including_files_folder(tmp_path):
    write(
        tmp_path,
        main="include: [org/base, org/squid]\nallow: [a.test, bad.b.test]",
        org__base="include: squid\ndeny: bad.b.test",
        org__squid="# vendors\r\n.b.test\r\nc.test\r\n",
    )
    found = reasons(tmp_path / "main", "a.test", "x.b.test", "bad.b.test", "c.test", "d.test")
    assert found == ["allowed", "allowed", "deny_rule", "allowed", "host_not_allowed"]
    assert "org/squid:3" in run(WEIR, "check", "--policy", "main", "c.test", cwd=tmp_path).stdout
    assert "duplicate" not in run(WEIR, "lint", tmp_path / "main", check=True).stdout


@pytest.mark.parametrize(
    ("other", "said"),
    [
        ("\ninclude: gone", r'other:2: include: cannot read "gone"'),
        ("include: link", "other:1: include: this is a loop: main includes other includes link"),
        ("allow:\n- a.test\n- *.b.test", "other:3: .*quote it"),
        ("deny: blocked.txt", "other:1: .*looks like a file"),
        ("scan: off", "other:1: scan: .*main:1 sets it differently"),
        ("tests: [{deny: 'GET https://a b/'}]", "other:1: .*is not a URL"),
    ],
)
def test_a_mistake_in_an_included_file_names_that_file(tmp_path, other, said):
    write(tmp_path, main="scan: block\ninclude: other", other=other)
    (tmp_path / "link").symlink_to("main")
    done = run(WEIR, "check", "--policy", "main", "a.test", cwd=tmp_path)
    assert done.returncode == 2
    assert re.search(said, done.stderr), done.stderr


@pytest.mark.parametrize(
    "target", ["https://a.test/v1/items", "https://b.test:8443/x", "http://[2001:db8::1]/"]
)
def test_the_rule_that_check_offers_allows_that_and_no_more(target):
    flags = ["--allow", "{host: a.test, methods: GET}"]
    said = run(WEIR, "check", *flags, "-X", "POST", target).stdout
    flags += ["--allow", re.search("smallest rule that would allow it: (.*)", said)[1]]
    assert run(WEIR, "check", *flags, "-X", "POST", target).returncode == 0
    assert run(WEIR, "check", *flags, "-X", "PUT", target).returncode == 1
    assert run(WEIR, "check", *flags, "-X", "POST", target + "more").returncode == 1


def test_lint_runs_the_tests_and_sets_the_exit_status(tmp_path):
    write(tmp_path, p="allow: [a.test]\ntests:\n- allow: a.test\n- deny: post https://a.test/x")
    done = run(WEIR, "lint", "--policy", "p", cwd=tmp_path)
    assert done.returncode == 1
    assert "p:4: test failed: deny: POST https://a.test/x gives allowed by p:1" in done.stdout
    assert "2 tests, 1 failed" in done.stdout
    warned = ["lint", "--allow", "*.github.io"]
    assert [run(WEIR, *warned, *flag).returncode for flag in ([], ["--strict"])] == [0, 1]
    assert run(WEIR, "lint", "--strict", ROOT / "examples/coding-agent.yaml").returncode == 0


def test_lint_says_what_can_leave(tmp_path):
    rules = [{"preset": "pypi"}, {"preset": "go"}, {"preset": "openai"}, "a.test"]
    rules += [{"host": "b.test", "methods": ["GET"], "upload_budget": "1MB/hour"}]
    found = lint(tmp_path, *rules, secrets=[{"name": "KEY", "hosts": "api.openai.com"}])
    assert found["warnings"] == []
    assert [
        (r["download_only"], r["pinned_to"], r["budget"], bool(r["relays"])) for r in found["rules"]
    ] == [
        (True, [], "64MiB/hour", False),
        (True, [], "64MiB/hour", True),
        (False, ["KEY"], None, True),
        (False, [], None, False),
        (True, [], "1MB/hour", False),
    ]


@pytest.mark.parametrize(
    ("code", "allow", "more"),
    [
        ("public_suffix", ["*.co.uk"], {}),
        ("public_suffix", [".herokuapp.com"], {}),
        ("shared_hosting", [".amazonaws.com"], {}),
        ("shared_hosting", ["storage.googleapis.com"], {}),
        ("dns_over_https", ["dns.google"], {}),
        ("dns_over_https", ["1.1.1.0/24"], {}),
        ("paste_service", [".github.com"], {}),
        ("tunnel_service", ["mine.ngrok.app"], {}),
        ("unopened", [{"host": "a.test", "inspect": False}], {}),
        ("unopened", [{"host": "a.test:22", "protocol": "tcp"}], {}),
        ("unpinned_model", [{"preset": "anthropic"}], {}),
        ("never_matches", ["x.a.test"], {"deny": [".a.test"]}),
        (
            "never_matches",
            [{"host": "a.test", "paths": "/x/y/**"}],
            {"deny": [{"host": "a.test", "paths": "/x/**"}]},
        ),
        ("never_matches", [{"host": "a.test", "methods": "GTE"}], {}),
        ("never_matches", ["a.test"], {"secrets": [{"name": "KEY", "hosts": "b.test"}]}),
        ("widened", [".a.test", {"host": "x.a.test", "methods": "GET"}], {}),
        ("duplicate", ["a.test", "A.test."], {}),
        (None, [".github.com"], {"deny": ["gist.github.com"]}),
        (
            None,
            [".a.test", "mine.github.io", "mine.s3.amazonaws.com"],
            {"deny": ["x.a.test", "a.test:80"]},
        ),
    ],
)
def test_lint_warns(tmp_path, code, allow, more):
    assert [w["code"] for w in lint(tmp_path, *allow, **more)["warnings"]] == (
        [code] if code else []
    )


def test_report_only_then_suggest(serve, resolver, keep, tmp_path):
    origin = keep(HttpOrigin())
    resolver.names["inside.test"] = ["10.1.2.3"]
    gateway = serve(deny=["denied.test"], flags=["--report-only"], scan="alert")

    def url(host, path="/"):
        return f"http://{host}.test:{origin.port}{path}"

    reads = [url("docs", f"/guide/{n}/page") for n in range(30)] + [url("docs", "/index")]
    assert {gateway.ask(read).status for read in reads} == {200}
    assert gateway.ask(url("api", "/v1/notes"), "POST").status == 200
    assert gateway.ask(url("mirror", "/left-pad"), fields=["User-Agent: npm/11"]).status == 200
    assert gateway.ask(url("odd", '/a"b/../*c')).status == 200
    assert gateway.ask(url("leak")).status == gateway.ask(url("leak", "/" + github_token())).status
    assert gateway.ask(url("denied")).reason == "deny_rule"
    assert gateway.ask(url("inside")).reason == "private_address"
    assert len(origin.heads) == 36
    record = gateway.log.one({"url.path": "/v1/notes"})
    assert (record["event.reason"], record["weir.report_only"]) == ("host_not_allowed", True)
    gateway.log.one({"destination.domain": "inside.test"})

    draft = tmp_path / "draft.yaml"
    draft.write_text(text := run(WEIR, "suggest", "--log", gateway.log.path, check=True).stdout)
    jsonschema.validate(yaml.safe_load(text), SCHEMA)
    assert len(yaml.safe_load(text)["allow"]) == 4, text
    assert "preset: npm" in text
    assert set(reasons(draft, *reads, url("odd", "/a/../b"))) == {"allowed"}
    assert reasons(draft, url("api", "/v1/notes"), method="POST") == ["allowed"]
    assert "allowed" not in reasons(draft, reads[0], url("api", "/v1/keys"), method="POST")
    assert "allowed" not in reasons(draft, url("leak"), url("denied"), url("docs", "/admin"))


def test_suggest_from_refusals_prefers_presets(serve):
    gateway = serve()
    for host in ("pypi.org", "files.pythonhosted.org", "github.com", "other.test"):
        assert gateway.client().connect(f"{host}:443").status == 403
    gateway.dig("looked-up.test", "other.test", "_x._tcp.other.test", "SRV")
    gateway.log.expect({"event.action": "dns"}, 3)
    text = run(WEIR, "suggest", "--log", gateway.log.path).stdout
    assert "add {preset: github, repos: [OWNER/NAME]}" in text
    assert yaml.safe_load(text)["allow"] == [
        {"preset": "pypi"},
        {"host": "looked-up.test", "methods": ["GET", "HEAD"]},
        {"host": "other.test", "ports": [443], "methods": ["GET", "HEAD"]},
    ]


def test_suggest_reopens_no_alerted_host_and_no_whole_host_for_writes(serve):
    gateway = serve()
    gateway.ask(f"https://api.github.com/{github_token()}")
    gateway.ask("https://github.com/a/b/archive/x.zip")
    gateway.ask("https://b.test/a/../b", "DELETE")
    gateway.log.expect({"event.action": "http"}, 3)
    text = run(WEIR, "suggest", "--log", gateway.log.path).stdout
    assert yaml.safe_load(text) == {"allow": []}
    assert ("preset: github" in text, "DELETE" in text) == (True, True)


def test_the_schema_takes_every_example():
    pages = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    texts = re.findall(r"```yaml\n(?!clients:)(.*?)```", pages, re.DOTALL)
    for text in texts + [file.read_text() for file in ROOT.glob("examples/*.yaml")]:
        jsonschema.validate(yaml.safe_load(text), SCHEMA)
    for bad in ({"denny": []}, {"allow": [{"host": "a", "method": "GET"}]}, {"scan": "maybe"}):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(bad, SCHEMA)


def test_the_schema_has_the_keys_that_weir_has(tmp_path):
    def choices(policy):
        (tmp_path / "p").write_text(json.dumps(policy))
        said = run(WEIR, "lint", tmp_path / "p").stderr
        return set(said.partition("the choices are ")[2].strip().split(", "))

    odd, kinds = {"zzzzzzzzzz": 1}, SCHEMA["definitions"]
    assert choices(odd) == set(SCHEMA["properties"])
    # Each kind of entry reads keys of the other, to say where they belong.
    assert choices({"allow": [odd]}) - {"preset", "url", "push"} == {
        *kinds["rule"]["properties"],
        *kinds["deny_rule"]["properties"],
    }
    of_preset = choices({"allow": [{"preset": "go", **odd}]})
    assert of_preset - {"mcp"} == set(kinds["preset"]["properties"])
    assert choices({"secrets": [odd]}) == set(kinds["secret"]["properties"])
    presets = kinds["preset"]["properties"]["preset"]["enum"]
    assert choices({"allow": [{"preset": "zzzzzzzzzz"}]}) == set(presets)


def test_every_command_is_in_the_help_the_man_page_and_the_completion():
    commands = re.findall(r"^  (\w+)  ", run(WEIR, "--help").stdout, re.MULTILINE)
    page = run("groff", "-man", "-Tascii", "-P-cbou", "-ww", WEIR.with_suffix(".1"), check=True)
    assert page.stderr == ""

    def complete(*words):
        script = f'source <({WEIR} completion bash); COMP_WORDS=(weir "$@"); COMP_CWORD=$#; _weir'
        return run("bash", "-c", script + '; echo "${COMPREPLY[@]}"', "-", *words).stdout.split()

    assert complete("") == commands
    assert complete("run", "--preset", "py") == ["pypi"]
    for command in commands:
        shown = run(WEIR, command, "--help", check=True).stdout
        assert f"weir {command}" in shown.partition("Example:")[2]
        names = re.findall(r"^  (?:-\w,)?(--[\w,-]+)", shown, re.MULTILINE)
        flags = set(",".join(names).split(","))
        assert flags == set(complete(command, "--"))
        assert all(flag in page.stdout for flag in flags - {"--help"})
