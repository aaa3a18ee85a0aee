"""What a user feels: the same commands in a sandbox and in a plain container, taking turns."""

import base64
import contextlib
import hashlib
import json
import os
import statistics
import time

from rounds import with_spread
from stage import NGINX_START, running
from support.common import ROOT, WEIR, eventually, run
from support.engine import Engine, Launcher
from support.images import installed_npm, write_root
from support.origins import Authority
from support.packages import NEW, OLD, report, stamp
from support.registries import tarball
from support.resolver import Resolver
from support.serve import write_policy

PACKAGES = 300
FILES_IN_EACH = 12
REPORTS = 250_000
URL = "https://registry.test:8443"
REGISTRY = """
  access_log off; default_type application/json;
  server {{
    listen {address}:8443 ssl; root {folder}; try_files $uri/index $uri =404;
    ssl_certificate {certificate.path}; ssl_certificate_key {certificate.key};
  }}
}}
"""
# Timed from inside, since starting has a figure of its own.
INSTALL = """mkdir /tmp/work && cd /tmp/work && cp /package.json . && read before _ </proc/uptime
{} --registry {} >&2
read after _ </proc/uptime; echo $before $after $(ls node_modules | wc -l)"""
NPM = "npm install --cache /tmp/cache --no-audit --no-fund --no-update-notifier"


def publish(folder, ballast=None):
    """Packages that are filled with this project's sources. Gives a manifest that needs all."""
    texts = [path.read_text() for path in sorted(ROOT.glob("p*/**/*.cpp"))]
    names = [f"package-{number}" for number in range(PACKAGES)]
    for number, name in enumerate(names):
        manifest = {"name": name, "version": "1.0.0"}
        files = {f"package/{n}.js": texts[(number + n) % len(texts)] for n in range(FILES_IN_EACH)}
        if ballast:
            files["package/data"] = base64.b64encode(ballast()).decode()
        packed = tarball(files | {"package/package.json": json.dumps(manifest)})
        digest = base64.b64encode(hashlib.sha512(packed).digest()).decode()
        file = f"{name}/-/{name}-1.0.0.tgz"
        manifest["dist"] = {"tarball": f"{URL}/{file}", "integrity": f"sha512-{digest}"}
        (folder / file).parent.mkdir(parents=True)
        (folder / file).write_bytes(packed)
        # Outside the manifest's range, so that both sides install the same.
        versions = {"1.0.0": manifest, "2.0.0": manifest | {"version": "2.0.0"}}
        times = {"1.0.0": stamp(OLD), "2.0.0": stamp(NEW)}
        index = {
            "name": name,
            "dist-tags": {"latest": "2.0.0"},
            "versions": versions,
            "time": times,
        }
        (folder / name / "index").write_text(json.dumps(index))
    return json.dumps({"dependencies": dict.fromkeys(names, "1.0.0")})


def write_advisories(folder):
    """Says what loading their index costs."""
    folder.mkdir()
    for part in range(10):
        numbers = range(part, REPORTS, 10)
        reports = [
            report(n, "npm", f"@scope-{n}/malicious-package", versions=["1.2.3"]) for n in numbers
        ]
        (folder / f"{part}.json").write_text(json.dumps(reports))
    policy = write_policy(folder.with_suffix(".yaml"), [], packages={"advisories": str(folder)})
    check = [WEIR, "check", "--state", folder.parent, "--policy", policy, "pkg:npm/demo@1.0.0"]
    run(*check, check=True)  # makes the index
    seconds, kib = run("time", "-f", "%e %M", *check, check=True).stderr.split()[-2:]
    print(
        f"`weir check` with an index of {REPORTS:,} reports: {seconds} s, {int(kib) >> 10} MiB.\n"
    )
    return str(folder)


def start_registry(stack, folder, authority, address):
    values = {"folder": folder, "address": address}
    values["certificate"] = authority.certify("registry.test")
    (config := folder / "nginx.conf").write_text((NGINX_START + REGISTRY).format(**values))
    cores = ",".join(map(str, os.sched_getaffinity(0)))
    stack.enter_context(running(cores, address, 8443, "nginx", "-c", config))


def time_start(*command):
    start = time.monotonic()
    run(*command, "true", check=True)
    return time.monotonic() - start


def time_install(*command, client=NPM):
    script = INSTALL.format(client, URL)
    before, after, count = run(*command, "sh", "-ec", script, check=True).stdout.split()
    assert int(count) == PACKAGES
    return float(after) - float(before)


def compare_launches(folder, rounds):
    with contextlib.ExitStack() as stack:
        folder.mkdir()
        authority = Authority(folder)
        engine = stack.enter_context(contextlib.closing(Engine()))
        resolver = stack.enter_context(contextlib.closing(Resolver(engine.outside)))
        files = {"package.json": publish(folder).encode(), "ca.pem": authority.path.read_bytes()}
        start_registry(stack, folder, authority, engine.outside)
        package, paths = installed_npm()
        image = engine.import_image(write_root(folder / "root.tar", [package], paths, files))
        launcher = Launcher(engine, image, resolver, engine.folder / "state")
        stack.enter_context(contextlib.closing(launcher)).up("--upstream-ca", authority.path)

        rule = {"preset": "npm", "url": URL, "private_networks": engine.outside}
        sandbox = launcher.command(
            "run", "--policy", write_policy(folder / "policy", [rule]), image
        )
        packages = {"min_age": "3d", "deny": "pkg:npm/evil", "only": "pkg:npm/package-*"}
        packages["advisories"] = write_advisories(folder / "osv")
        strict = write_policy(folder / "strict", [rule], packages=packages)
        guarded = launcher.command("run", "--policy", strict, image)
        plain = ["docker", "run", "--rm", "--network", engine.uplink]
        plain += [f"--add-host=registry.test:{engine.outside}", "--env=NODE_EXTRA_CA_CERTS=/ca.pem"]
        print("| work | sandbox | plain container | ratio |\n|---|---|---|---|")
        wrapped = [WEIR, "wrap", "--state", folder / "state", "--resolver", resolver.endpoint]
        wrapped += ["--policy", folder / "policy", "--"]
        for title, timed, command in (
            ("a warm start", time_start, sandbox),
            ("the start of `weir wrap`, with its gateway", time_start, wrapped),
            (f"`npm install` of {PACKAGES} packages", time_install, sandbox),
            ("the same, under every package rule", time_install, guarded),
        ):
            pairs = []
            for _ in range(rounds):
                sandboxed = timed(*command)
                # Its holder's removal must not slow the plain container down.
                eventually(lambda: not launcher.containers("holder"))
                pairs.append((sandboxed, timed(*plain, image)))
            ours, theirs = map(statistics.median, zip(*pairs, strict=True))
            ratio = with_spread(ours / theirs for ours, theirs in pairs)
            print(f"| {title} | {ours:.2f} s | {theirs:.2f} s | {ratio} |", flush=True)
        launcher.log.expect(
            {"http.response.status_code": 200, "event.action": "http"}, 4 * PACKAGES * rounds
        )
        print()
