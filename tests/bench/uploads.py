"""What scanning adds to the CPU of an upload."""

import base64
import contextlib
import json
import random
import statistics
from functools import partial

import peers
import workloads
from rounds import measure, with_spread
from support import hostile
from support.common import ROOT, run
from support.wire import Client

SIZE = 2 << 20
DICE = random.Random(1)
WORDS = ["acme", "corp", "svc", "deploy", "token", "key", "build", "vault", "prod", "int"]
TAILS = ["[A-Za-z0-9]{32}", "[0-9a-f]{40}", r"[\w-]{24,64}", "(?:live|test)_[A-Z0-9]{20}"]
WITH_A_LITERAL = [f"{a}_{b}_{DICE.choice(TAILS)}" for a in WORDS for b in WORDS]
WITH_NONE = [rf"\b\d{{3}}-\d{{{n}}}-[A-Z]{{4}}\b" for n in range(2, 12)]


def prompt():
    """A conversation in which a coding agent has read this project's own code and manual."""
    names = run("git", "ls-files", "*.md", "*.cpp", "*.hpp", ":!tests", cwd=ROOT).stdout.split()
    texts = [f"{name}\n{(ROOT / name).read_text()}" for name in names]
    return json.dumps({"messages": [{"role": "user", "content": text} for text in texts]}).encode()


def repeated(piece):
    return (piece * (SIZE // len(piece) + 1))[:SIZE]


def inputs():
    image = base64.b64encode(DICE.randbytes(SIZE * 3 // 4)).decode()
    return {
        "JSON prompts": prompt(),
        "base64 images": json.dumps({"source": {"type": "base64", "data": image}}).encode(),
        "binary data": DICE.randbytes(SIZE),
        "hostile: digits of every radix": repeated(b"3"),
        "hostile: the same among escapes": repeated(b"3" * 44 + b"%5c\\u0025"),
        "hostile: token prefixes": repeated(b"sk-ant-api03-glpat-"),
        "hostile: short prefixes among nested escapes": repeated(hostile.SLOW_TO_SCAN),
    }


def compare_uploads(stage, options):
    def gateway(scan="alert", patterns=()):
        values = [base64.b64encode(DICE.randbytes(75)).decode(), DICE.randbytes(32).hex()]
        for name, value in zip("AB", values, strict=True):
            (stage.folder / name).write_text(value)
        secrets = [{"name": name, "from": f"file:{stage.folder / name}"} for name in "AB"]
        named = [{"name": f"own-{n}", "regex": each} for n, each in enumerate(patterns)]
        return partial(peers.weir, stage, scan=scan, secrets=secrets, scan_patterns=named)

    @contextlib.contextmanager
    def shared(start):
        """With a second client, a worker takes short steps."""
        with start() as proxy, Client(proxy.raw_port, source="127.0.0.2").socket:
            yield proxy

    bodies, unscanned = inputs(), gateway("off")
    rows = [(name, body, gateway(), unscanned) for name, body in bodies.items()]
    beside = [partial(shared, each) for each in (gateway(), unscanned)]
    rows.append(("JSON prompts, beside another client", bodies["JSON prompts"], *beside))
    for title, patterns in (
        ("prompts under 100 patterns, over none", WITH_A_LITERAL),
        ("the same, ten of them with no literal", WITH_A_LITERAL[10:] + WITH_NONE),
    ):
        rows.append((title, bodies["JSON prompts"], gateway(patterns=patterns), gateway()))
    print("| upload | plain: CPU a MB | ratio | inspected: CPU a MB | ratio |\n|" + "---|" * 5)
    for title, body, *gateways in rows:
        if options.only.partition(":")[2] not in title:
            continue
        cells = [title]
        for is_inspected in (False, True):
            workload = partial(workloads.upload, body=body, is_inspected=is_inspected)
            rounds = [
                [measure(each, workload, options.seconds)[0] for each in gateways]
                for _ in range(options.rounds)
            ]
            cells.append(
                f"{statistics.median(each[0] for each in rounds) / len(body) * 1e9:.1f} ms"
            )
            cells.append(with_spread(ours / base for ours, base in rounds))
        print("| " + " | ".join(cells) + " |", flush=True)
    print()
