import json
import os
import re

import pytest

from support.common import ROOT, WEIR, run

EXAMPLES = ROOT / "examples"
VERDICTS = {
    "coding-agent.yaml": {"docs.python.org": "allowed", "github.com/other/x": "path_not_allowed"},
    "allow-list.txt": {"a.example.net": "allowed", "example.net": "host_not_allowed"},
    "policy.yaml": {
        "docs.example.org": "allowed",
        "paste.example.org": "deny_rule",
        "git.corp.example:22": "allowed",
        "https://api.example.com/projects/acme/x": "allowed",
        "https://api.example.com/projects/other": "path_not_allowed",
    },
}


@pytest.mark.parametrize("file", [*EXAMPLES.glob("*.yaml"), *EXAMPLES.glob("*.txt")])
def test_each_example_policy_does_what_it_says(file):
    wanted = VERDICTS[file.name]
    lines = run(WEIR, "check", "--policy", file, "--json", *wanted).stdout.splitlines()
    assert {line["target"]: line["reason"] for line in map(json.loads, lines)} == wanted


def test_each_policy_in_the_docs_loads(tmp_path):
    pages = "".join(page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    policies = re.findall(r"```yaml\n(.*?)```", pages, re.DOTALL)
    assert policies
    for text in policies:
        if text.startswith("clients:"):
            continue
        (tmp_path / "policy.yaml").write_text(text)
        done = run(WEIR, "check", "--policy", tmp_path / "policy.yaml", "no.test:7")
        assert (done.returncode, done.stderr) == (1, "")


def test_the_clients_file_in_the_docs_loads(tmp_path, resolver):
    text = re.search(r"```yaml\n(clients:.*?)```", (ROOT / "docs/fleet.md").read_text(), re.DOTALL)[
        1
    ]
    (file := tmp_path / "clients.yaml").write_text(text.replace("HEX", "ab" * 32))
    for name in re.findall(r"policy: ([\w.-]+)", text):
        (tmp_path / name).write_text("allow: a.test")
    flags = ["--listen", "127.0.0.1:0", "--resolver", resolver.endpoint, "--state", tmp_path]
    done = run(WEIR, "serve", "--clients", file, *flags, env={})
    # That is said only of a file that has been read whole.
    assert "service_account needs a gateway that runs in the cluster" in done.stderr


def check_first_run(shown):
    assert "\nHello from the origin.\n" in shown
    assert "weir refused other.test (host_not_allowed)" in shown
    assert re.search(r"allowed +http +GET http://allowed.test\S*/ +200", shown)
    assert re.search(r"DENIED +http +GET http://other.test/ +host_not_allowed", shown)


def test_the_first_run_in_a_sandbox(engine):
    shown = run(EXAMPLES / "first-run", check=True).stdout
    assert "$ weir run" in shown
    check_first_run(shown)
    assert "weir-demo" not in engine.docker("ps", "-a") + engine.docker("images")


def test_the_first_run_without_docker(tmp_path):
    no_engine = os.environ | {"DOCKER_HOST": f"unix://{tmp_path}/none"}
    shown = run(EXAMPLES / "first-run", env=no_engine, check=True).stdout
    assert "$ weir wrap" in shown
    check_first_run(shown)


def test_each_layer_stops_its_leak():
    shown = run(EXAMPLES / "stop-a-leak", check=True).stdout
    assert len(re.findall(r"the origin received .* the-real-key", shown)) == 1
    assert shown.count("the origin received") == shown.count("hello, Bearer *****") == 1
    reasons = re.findall(r"weir refused api.test \((\w+)\)", shown)
    assert reasons == ["foreign_credential", "secret_found", "over_budget"]
