"""What sandboxes gain from having one gateway: its package cache, and one copy of a policy."""

import contextlib
import json
import random
import re
import statistics
from pathlib import Path

from launches import NPM, PACKAGES, URL, publish, start_registry, time_install
from rounds import with_spread
from support.common import ROOT, run
from support.engine import Engine, Launcher
from support.images import installed_npm, write_root
from support.origins import Authority
from support.resolver import Resolver
from support.serve import write_policy

SANDBOXES = 100
RULES = 100_000
PNPM = "node /opt/pnpm/bin/pnpm.cjs install --config.update-notifier=false"
CLIENTS = {
    "npm": NPM,
    "pnpm": PNPM,
    # Through a proxy it opens a connection for each request.
    "pnpm, captured": f"npm_config_noproxy=$NO_PROXY,registry.test {PNPM}",
    "Bun": "/opt/bun install",
}


def resident_mib(engine, container):
    status = Path(f"/proc/{engine.inspect(container)['State']['Pid']}/status").read_text()
    return int(re.search(r"VmRSS:\s+(\d+)", status)[1]) / 1024


@contextlib.contextmanager
def slow_link(device):
    limit = ["tbf", "rate", "100mbit", "burst", "128kb", "latency", "100ms"]
    run("tc", "qdisc", "add", "dev", device, "root", *limit, check=True)
    try:
        yield
    finally:
        run("tc", "qdisc", "del", "dev", device, "root", check=True)


def compare_installs(launcher, folder, rounds):
    engine = launcher.engine
    rule = {"preset": "npm", "url": URL, "private_networks": engine.outside}
    policy = write_policy(folder / "policy", [rule])
    sandbox = launcher.command("run", "--policy", policy, launcher.image)
    plain = ["docker", "run", "--rm", "--network", engine.uplink]
    plain += [f"--add-host=registry.test:{engine.outside}", "--env=NODE_EXTRA_CA_CERTS=/ca.pem"]
    (route,) = json.loads(run("ip", "-j", "address", "show", "to", engine.outside).stdout)[-1:]
    plain.append(launcher.image)

    def time_limited(*command, client=NPM):
        with slow_link(route["ifname"]):
            return time_install(*command, client=client)

    size = sum(file.stat().st_size for file in folder.glob("*/-/*.tgz"))
    print(
        f"{PACKAGES} packages, {size / 1e6:.0f} MB, at 100 Mbit/s. "
        f"The first sandbox takes {time_limited(*sandbox):.1f} s with npm.\n"
    )
    print("| client | plain container | a later sandbox | times as fast | ", end="")
    print("plain container, no limit | the most that a cache could gain |\n|" + "---|" * 6)
    ways = [(time_limited, plain), (time_limited, sandbox), (time_install, plain)]
    for name, client in CLIENTS.items():
        times = [[timed(*command, client=client) for timed, command in ways] for _ in range(rounds)]
        cells = [name]
        for index in range(len(ways)):
            cells.append(f"{statistics.median(each[index] for each in times):.1f} s")
            cells += [with_spread(each[0] / each[index] for each in times)] if index else []
        print("| " + " | ".join(cells) + " |", flush=True)
    launcher.log.expect({"weir.cache": "hit"}, PACKAGES * rounds * len(CLIENTS))
    print()


def files_of_clients():
    modules = ROOT / "build/clients/node_modules"
    pnpm = [path for path in (modules / "pnpm").rglob("*") if path.is_file()]
    files = {f"opt/{path.relative_to(modules)}": path.read_bytes() for path in pnpm}
    return files | {"opt/bun": min(modules.glob("@oven/bun-linux-*/bin/bun")).read_bytes()}


def compare_policy_memory(launcher, folder):
    policy = write_policy(folder / "large", [f"host-{n}.example.test" for n in range(RULES)])
    sizes = []
    for number in range(SANDBOXES):
        (project := folder / f"project-{number}").mkdir()
        launcher.options = {"cwd": project}
        launcher.start("--policy", policy)
        sizes.append(resident_mib(launcher.engine, launcher.gateway))
    print(
        f"The gateway with one sandbox under {RULES:,} rules: {sizes[0]:.0f} MiB. "
        f"With {SANDBOXES}: {sizes[-1]:.0f} MiB, or {sizes[-1] / sizes[0]:.2f} times as much.\n"
    )


def compare_sharing(folder, rounds, part):
    with contextlib.ExitStack() as stack:
        folder.mkdir()
        authority = Authority(folder)
        engine = stack.enter_context(contextlib.closing(Engine()))
        resolver = stack.enter_context(contextlib.closing(Resolver(engine.outside)))
        dice = random.Random(1)
        # Most packages are small, and a few hold most of the bytes.
        manifest = publish(folder, lambda: dice.randbytes(int(dice.lognormvariate(10.3, 2))))
        files = {"package.json": manifest.encode(), "ca.pem": authority.path.read_bytes()}
        files |= files_of_clients()
        start_registry(stack, folder, authority, engine.outside)
        package, paths = installed_npm()
        image = engine.import_image(write_root(folder / "root.tar", [package], paths, files))
        launcher = Launcher(engine, image, resolver, engine.folder / "state")
        stack.enter_context(contextlib.closing(launcher))
        for name, compare in {
            "cache": lambda: compare_installs(launcher, folder, rounds),
            "policy": lambda: compare_policy_memory(launcher, folder),
        }.items():
            if part in name:
                launcher.up("--upstream-ca", authority.path, "--cache", "1GiB")
                compare()
                launcher.weir("down", check=True)
