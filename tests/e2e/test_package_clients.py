"""Real clients under package rules. scripts/clients has more of them."""

import pytest

from support.package_scripts import CARGO, MAVEN, NPM, PIP
from support.packages import NEW, OLD


def test_npm(firewall):
    guarded = firewall(min_age="3d")
    assert f"min_age hid {NEW}" in guarded.installs(NPM + "npm install demo", "pkg:npm/demo")
    guarded.is_told(NPM + f"npm install demo@{NEW}", "package_too_new")


def test_npm_with_a_lock_file(firewall, shelf, tmp_path):
    assert firewall().sh(NPM + f"npm install demo; cp package*.json {tmp_path}")[0] == 0
    assert shelf.sent("pkg:npm/demo") == [NEW]
    shelf.forget()
    firewall(min_age="3d").is_told(NPM + f"cp {tmp_path}/*.json .; npm ci", "package_too_new")
    assert shelf.targets == ["/npm/demo"]


@pytest.mark.parametrize(
    ("script", "package"), [(PIP + "demo", "pkg:pypi/demo"), (CARGO, "pkg:cargo/demo")]
)
def test_pip_and_cargo(firewall, script, package):
    firewall(deny=package).is_told(script, "package_denied")
    firewall(min_age="200d").is_told(script, "package_too_new")
    firewall(min_age="3d").installs(script, package)


def test_maven(firewall):
    guarded = firewall(min_age="3d")
    guarded.installs(MAVEN.format(OLD), "pkg:maven/test/demo")
    guarded.is_told(MAVEN.format(NEW), "package_too_new")
