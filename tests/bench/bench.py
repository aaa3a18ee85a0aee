"""Prints what weir and its peers spend on each unit of work, from interleaved rounds."""

import argparse
import contextlib
import os
import re
import resource
import statistics
import tempfile
from functools import partial
from pathlib import Path

import peers
import workloads
from console import compare_console
from fleet import size_a_fleet
from launches import compare_launches
from neighbours import compare_neighbours
from rounds import in_words, measure, with_spread
from sharing import compare_sharing
from stage import BULK_BYTES, LOAD_CORE, RAW, Stage
from support.common import eventually, isolate_network, run
from support.wire import Client
from uploads import compare_uploads

PER_GIB = workloads.GIB / BULK_BYTES
IDLE_TUNNELS = 5000
HAPROXIES = "haproxy haproxy_on_our_openssl"
# Each with its workload, how many of its requests make a unit, and who does it.
WORK = {
    "plain HTTP, 1 KiB": (workloads.plain_http, 1, "weir squid nginx weir_with_two_threads"),
    "a budgeted request": (workloads.plain_http, 1, "weir_with_a_budget weir_with_the_ledger"),
    "tunnel set-up": (workloads.tunnel_set_up, 1, "weir squid haproxy"),
    "bulk through a tunnel, per GiB": (
        workloads.tunnel_bulk,
        PER_GIB,
        "weir squid haproxy_for_bulk",
    ),
    "inspected HTTP/1.1, 1 KiB": (workloads.inspected, 1, f"weir squid {HAPROXIES}"),
    "an agent's headers and key": (workloads.as_an_agent, 1, f"weir_with_a_secret {HAPROXIES}"),
    "inspected HTTP/2, 1 KiB": (workloads.inspected_http2, 1, f"weir {HAPROXIES}"),
    "new inspected connections": (workloads.inspected_set_up, 1, f"weir squid {HAPROXIES}"),
    "new connections from a client that prefers P-384": (
        partial(workloads.inspected_set_up, group="P-384:X25519"),
        1,
        f"weir {HAPROXIES}",
    ),
    "new connections, and resumed ones to the origin": (
        partial(workloads.inspected_set_up, path="/once"),
        1,
        f"weir {HAPROXIES}",
    ),
    "inspected bulk, per GiB": (
        workloads.inspected_bulk,
        PER_GIB,
        "weir squid haproxy_for_bulk haproxy_on_our_openssl_for_bulk",
    ),
    "logged DNS answers": (workloads.dns, 1, "weir dnsmasq dnsdist"),
}


def compare_work(stage, options):
    chosen = {title: row for title, row in WORK.items() if options.only in title}
    if chosen:
        print("| work | who | CPU | a second | p50 | p99 | CPU over weir's |\n|" + "---|" * 7)
    for title, (workload, unit, others) in chosen.items():
        names = [name for name in others.split() if name not in options.without]
        starts = {name: partial(getattr(peers, name), stage) for name in names}
        if options.against:
            ours = starts[names[0]]
            starts = {names[0]: ours, "other weir": partial(ours, binary=options.against)}
        rounds = [
            [measure(start, workload, options.seconds) for start in starts.values()]
            for _ in range(options.rounds)
        ]
        for index, name in enumerate(starts):
            runs = [each[index] for each in rounds]
            cpu, rate, p50, p99 = map(statistics.median, zip(*runs, strict=True))
            # Within each round, since the machine's speed drifts from one to the next.
            ratio = with_spread(each[index][0] / each[0][0] for each in rounds) if index else ""
            cells = [
                title if index == 0 else "",
                name.removesuffix("_for_bulk").replace("_", " "),
            ]
            cells += [
                in_words(cpu * unit),
                f"{rate / unit:,.{0 if unit == 1 else 1}f}",
                in_words(p50),
                in_words(p99),
            ]
            print("| " + " | ".join([*cells, ratio]) + " |", flush=True)


def compare_memory(stage):
    for name in ("weir", "squid", "haproxy"):
        with getattr(peers, name)(stage) as proxy, contextlib.ExitStack() as stack:
            before = proxy.memory_bytes()
            for _ in range(IDLE_TUNNELS):
                stack.enter_context((client := Client(proxy.raw_port)).socket)
                assert not proxy.takes_connect or client.connect(RAW).status == 200
                assert client.ask(workloads.get("/", RAW)).status == 200
            each = (proxy.memory_bytes() - before) / IDLE_TUNNELS / 1024
        print(f"Memory for each of {IDLE_TUNNELS} idle tunnels, {name}: {each:.1f} KiB")


def count_instructions(stage, rules):
    profile = stage.folder / f"callgrind-{rules}"
    wrapper = [
        "valgrind",
        "--tool=callgrind",
        "--instr-atstart=no",
        f"--callgrind-out-file={profile}",
    ]
    with peers.weir(stage, rules=rules, wrapper=wrapper) as proxy:
        run("callgrind_control", "-i", "on", proxy.pid, check=True)
        workloads.plain_http(proxy, 2)
        proxy.start_counting = lambda: run("callgrind_control", "--zero", proxy.pid, check=True)
        done = workloads.plain_http(proxy, 3)
        run("callgrind_control", "--dump", proxy.pid, check=True)
        dump = eventually(lambda: re.search(r"totals: (\d+)", Path(f"{profile}.1").read_text()))
    return int(dump[1]) / done.count


def compare_rules(stage):
    few, many = (count_instructions(stage, rules) for rules in (100, 100_000))
    print(f"Instructions for each request: {few:,.0f} under 100 rules, {many:,.0f} under 100,000")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--seconds", type=int, default=1)
    parser.add_argument(
        "--only",
        default="",
        help="a part of a row's name, neighbours[:PART], uploads[:PART], memory, rules, console, "
        "fleet, sharing[:PART] or launches",
    )
    parser.add_argument("--against", help="another weir binary, in place of the peers")
    parser.add_argument("--without", nargs="*", default=[], help="peers to leave out")
    options = parser.parse_args()
    if os.geteuid() != 0:
        parser.error("run this as root, which it needs to make its network namespace")
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[name]
    isolate_network()
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.chmod(0o755)
        if options.only in ("", "launches"):
            compare_launches(folder / "launches", options.rounds)
        if "sharing".startswith(options.only.partition(":")[0]):
            compare_sharing(folder / "sharing", options.rounds, options.only.partition(":")[2])
        os.sched_setaffinity(0, {LOAD_CORE})
        stage = Stage(folder, stack)
        stage.other_weir = options.against
        compare_work(stage, options)
        print()
        if "neighbours".startswith(options.only.partition(":")[0]):
            compare_neighbours(stage, options.only.partition(":")[2])
        if "uploads".startswith(options.only.partition(":")[0]):
            compare_uploads(stage, options)
        others = {"memory": compare_memory, "rules": compare_rules, "console": compare_console}
        others["fleet"] = size_a_fleet
        for name, compare in others.items():
            if options.only in ("", name):
                compare(stage)


if __name__ == "__main__":
    main()
