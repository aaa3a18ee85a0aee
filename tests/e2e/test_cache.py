"""The package cache: what it keeps, whom it answers, and what it outlasts."""

import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.common import WEIR, eventually, run
from support.origins import HttpOrigin, Streamed, reply
from support.package_scripts import CARGO, MAVEN, NPM, PIP
from support.packages import FILES, MIRRORS, NEW, OLD, Shelf
from support.registries import as_json
from support.serve import Serve, write_policy
from support.wire import request

CACHE = ["--cache", "8MiB"]
TARBALL = FILES["pkg:npm/demo"].format(OLD)


def stored(gateway):
    return [file for file in (gateway.state / "cache").iterdir() if not file.suffix]


def restart(guarded, resolver, authority, keep, flags=CACHE):
    old = guarded.gateway
    old.kill()
    flags = [*flags, "--upstream-ca", authority.path]
    guarded.gateway = keep(Serve(old.state.parent, resolver.endpoint, old.policy, flags))


@pytest.mark.parametrize("package", FILES)
def test_a_file_is_fetched_once_and_each_hit_is_logged(firewall, shelf, package):
    guarded = firewall(CACHE)
    first, second = guarded.fetch(package, OLD), guarded.fetch(package, OLD)
    assert shelf.pages[FILES[package].format(OLD)].endswith(second.body)
    assert (second.status, second.body) == (200, first.body)
    assert second.fields["last-modified"] == first.fields["last-modified"]
    assert len(shelf.targets) == 1
    fill, hit = (guarded.log.one({"weir.cache": word}) for word in ("fill", "hit"))
    assert hit["weir.purl"] == fill["weir.purl"] and "destination.ip" not in hit
    shown = run(WEIR, "logs", "--log", guarded.log.path, check=True).stdout
    assert shown.count("from the cache") == 1


def test_it_is_off_unless_asked_for(firewall, shelf):
    guarded = firewall()
    assert [guarded.get(TARBALL).status for _ in range(2)] == [200, 200]
    assert shelf.targets == [TARBALL] * 2 and not (guarded.gateway.state / "cache").exists()


@pytest.mark.parametrize(
    "script", [NPM + "npm install demo", PIP + "demo", CARGO, MAVEN.format(NEW)], ids=range(4)
)
def test_real_clients_are_answered_from_it(firewall, shelf, script):
    guarded = firewall(CACHE)
    for _ in range(2):
        status, said = guarded.sh(script)
        assert status == 0, said
    assert shelf.targets.count(guarded.log.one({"weir.cache": "hit"})["url.path"]) == 1


def test_a_fill_has_none_of_the_sandboxs_fields(firewall, shelf):
    guarded = firewall(CACHE)
    fields = ["User-Agent: mine", "Accept: text/html", "Referer: x", 'If-None-Match: "a"']
    assert guarded.get(TARBALL, *fields).status == 200
    assert shelf.heads[0].fields == {
        "host": shelf.url.removeprefix("https://"),
        "user-agent": "weir",
        "accept": "*/*",
        "accept-encoding": "identity",
    }


@pytest.mark.parametrize(
    "field", ["Authorization: Bearer a", "Cookie: a=b", "Private-Token: a", "Range: bytes=0-"]
)
def test_a_request_with_a_credential_or_a_range_neither_fills_nor_hits(firewall, shelf, field):
    guarded = firewall(CACHE)
    for fields in ([field], [], [field], []):
        assert guarded.get(TARBALL, *fields).status == 200
    name = field.split(":")[0].lower()
    assert [name in head.fields for head in shelf.heads] == [True, False, True]
    guarded.log.expect({"message": f"not cached: the request has the header:{name}"}, 2)


def test_a_connection_that_has_logged_in_does_not_fill(firewall, shelf):
    guarded = firewall(CACHE)
    client = guarded.gateway.open_tls(host := shelf.url.removeprefix("https://"))
    for login in ("Authorization: NTLM abcd\r\n", ""):
        assert client.ask(f"GET {TARBALL} HTTP/1.1\r\nHost: {host}\r\n{login}\r\n").status == 200
    assert guarded.get(TARBALL).status == 200
    assert shelf.targets == [TARBALL] * 3


def test_a_host_that_has_a_secret_is_left_out(serve, shelf):
    rule = {"preset": "npm", "url": shelf.url + MIRRORS["npm"]}
    options = {"env": os.environ | {"TOKEN": "the-registrys-token"}}
    host = shelf.url.removeprefix("https://")
    gateway = serve(rule, flags=[*CACHE, "--secret", f"TOKEN={host}"], options=options)
    for _ in range(2):
        assert (
            gateway.curl("-fo", os.devnull, "--cacert", gateway.ca, shelf.url + TARBALL).returncode
            == 0
        )
    assert shelf.targets == [TARBALL] * 2


@pytest.mark.parametrize(
    ("path", "response"),
    [
        (TARBALL, reply(fields=["Cache-Control: max-age=9, private"])),
        (TARBALL, reply(fields=["Cache-Control: no-store"])),
        (TARBALL, reply(fields=["Cache-Control: max-age=9", 'Cache-Control: private="x"'])),
        (TARBALL, reply(fields=["Content-Encoding: gzip"])),
        (TARBALL, reply(status="206 Partial Content")),
        (TARBALL, reply(status="404 Not Found")),
        (TARBALL, Streamed([b"of no stated size"])),
        (TARBALL, reply(bytes((2 << 20) + 1))),
        (TARBALL + "?token=a", reply()),
        ("/npm/demo", reply()),
        ("/maven/test/demo/1-SNAPSHOT/demo-1-SNAPSHOT.jar", reply()),
        ("/maven/test/demo/SNAPSHOT/demo-SNAPSHOT.jar", reply()),
        ("/maven/test/demo/LATEST/demo-LATEST.jar", reply()),
        (TARBALL, reply(fields=["Cache-Control: public, max-age=0"])),
    ],
    ids=range(14),
)
def test_what_is_not_kept(firewall, shelf, path, response):
    guarded = firewall(CACHE)
    shelf.pages[path] = response
    assert guarded.get(path).body == guarded.get(path).body != b""
    assert shelf.targets == [path] * 2
    assert not stored(guarded.gateway)
    if path.startswith(TARBALL):
        eventually(lambda: guarded.log.path.read_text().count('"not cached: ') == 2)


def test_a_file_that_is_cut_short_is_not_kept(firewall, shelf):
    guarded = firewall(CACHE)

    def half(request):
        request.reader.socket.sendall(reply(bytes(1000))[:-500])
        raise EOFError

    shelf.pages[TARBALL] = half
    with pytest.raises((EOFError, OSError)):
        guarded.get(TARBALL)
    shelf.pages[TARBALL] = reply(b"whole")
    assert guarded.get(TARBALL).body == guarded.get(TARBALL).body == b"whole"
    assert len(shelf.targets) == 2


@pytest.mark.parametrize(
    ("package", "index"),
    [
        ("pkg:npm/demo", "/npm/demo"),
        ("pkg:pypi/demo", "/pypi/simple/demo/"),
        ("pkg:cargo/demo", "/crates/de/mo/demo"),
    ],
)
def test_a_file_must_have_the_registrys_digest(firewall, shelf, package, index):
    guarded, path = firewall(CACHE), FILES[package].format(OLD)
    genuine, shelf.pages[path] = shelf.pages[path], reply(b"forged")
    assert guarded.get(path).body == guarded.get(path).body == b"forged"
    assert shelf.targets.count(path) == 1

    assert guarded.get(index).status == 200
    assert guarded.get(path).body == b"forged"
    assert shelf.targets.count(path) == 2
    eventually(lambda: "does not have the digest" in guarded.log.path.read_text())
    assert not stored(guarded.gateway)
    shelf.pages[path] = genuine
    assert all(genuine.endswith(guarded.get(path).body) for _ in range(2))
    assert shelf.targets.count(path) == 3


@pytest.mark.plain_build
def test_digests_take_only_a_part_of_the_sandboxs_memory(firewall, shelf):
    guarded = firewall([*CACHE, "--max-memory", "16MiB"])
    versions = {f"1.0.{n}": {"dist": {"integrity": "sha512-" + "A" * 88}} for n in range(20_000)}
    for number in range(8):
        shelf.pages[path := f"/npm/large-{number}"] = as_json({"versions": versions})
        assert guarded.get(path).status == 200
    assert guarded.get(TARBALL).status == 200


def test_a_hit_is_judged_as_any_request(firewall, shelf, resolver, authority, keep):
    guarded = firewall(CACHE)
    for package in ("pkg:npm/demo", "pkg:maven/test/demo"):
        assert [guarded.fetch(package, NEW).status for _ in range(2)] == [200, 200]
    presets = [{"preset": name, "url": shelf.url + MIRRORS[name]} for name in ("npm", "maven")]
    for package, allow, more, reason in (
        ("pkg:npm/demo", presets, {"packages": {"deny": "pkg:npm/demo"}}, "package_denied"),
        ("pkg:maven/test/demo", presets, {"packages": {"min_age": "3d"}}, "package_too_new"),
        ("pkg:npm/demo", presets[1:], {}, "path_not_allowed"),
        ("pkg:npm/demo", presets, {}, None),
    ):
        write_policy(guarded.gateway.policy, allow, private_networks="127.0.0.0/8", **more)
        restart(guarded, resolver, authority, keep)
        assert guarded.fetch(package, NEW).reason == reason
    assert len(shelf.targets) == 2


def test_a_hit_needs_the_private_network_that_the_file_came_from(serve, keep):
    origin = keep(HttpOrigin())
    rule = {"preset": "npm", "url": f"http://ok.test:{origin.port}/npm/"}
    gateway, url = serve(rule, flags=CACHE), f"http://ok.test:{origin.port}{TARBALL}"
    assert gateway.ask(url).body == gateway.ask(url).body == b"hello"
    write_policy(gateway.policy, [rule])
    gateway.process.send_signal(signal.SIGHUP)
    eventually(lambda: gateway.ask(url).reason == "private_address")
    assert origin.targets == [TARBALL]


def test_parallel_fetches_join(firewall, shelf):
    guarded, body = firewall([*CACHE, "--threads", "2"]), os.urandom(1 << 20)
    may_answer = threading.Event()
    shelf.pages[TARBALL] = lambda _: may_answer.wait(30) and reply(body)
    clients = [guarded.gateway.open_tls(shelf.url.removeprefix("https://")) for _ in range(8)]
    for client in clients:
        client.send(request(shelf.url + TARBALL).replace(shelf.url, "", 1))
    eventually(lambda: shelf.targets)
    may_answer.set()
    with ThreadPoolExecutor(len(clients)) as pool:
        assert set(pool.map(lambda client: client.message().body, clients)) == {body}
    assert shelf.targets == [TARBALL]


def test_a_stalled_fill_holds_nobody_up_and_a_crash_leaves_no_part(
    firewall, shelf, resolver, authority, keep
):
    guarded, body = firewall(CACHE), os.urandom(100_000)
    other = FILES["pkg:gem/demo"].format(OLD)
    assert guarded.get(other).body == guarded.get(other).body
    shelf.pages[TARBALL] = reply(body)[:-1000]
    stalled = guarded.gateway.open_tls(shelf.url.removeprefix("https://"))
    stalled.send(request(shelf.url + TARBALL).replace(shelf.url, "", 1))
    assert stalled.head().status == 200
    shelf.pages[TARBALL] = reply(body)
    assert guarded.get(TARBALL).body == body
    assert list((guarded.gateway.state / "cache").glob("*.part"))

    restart(guarded, resolver, authority, keep)
    assert not list((guarded.gateway.state / "cache").glob("*.part"))
    assert (guarded.get(TARBALL).body, guarded.get(other).status) == (body, 200)
    assert shelf.targets == [other] + [TARBALL] * 3


@pytest.mark.parametrize("harm", ["cut", "emptied", "removed", "old"])
def test_a_damaged_or_old_file_is_fetched_again(firewall, shelf, harm):
    guarded = firewall(CACHE)
    body = guarded.get(TARBALL).body
    assert guarded.get(TARBALL).body == body
    (file,) = stored(guarded.gateway)
    {
        "cut": lambda: os.truncate(file, file.stat().st_size - 1),
        "emptied": lambda: file.write_bytes(bytes(file.stat().st_size)),
        "removed": file.unlink,
        "old": lambda: os.utime(file, (time.time() - 8 * 86400,) * 2),
    }[harm]()
    assert guarded.get(TARBALL).body == guarded.get(TARBALL).body == body
    assert shelf.targets == [TARBALL] * 2


def test_the_file_used_longest_ago_makes_room(firewall, shelf, resolver, authority, keep):
    guarded = firewall(CACHE)
    paths = [FILES["pkg:npm/demo"].format(f"2.0.{number}") for number in range(12)]
    for path in paths:
        shelf.pages[path] = reply(body := os.urandom(1 << 20))
        assert guarded.get(path).body == guarded.get(path).body == body
        assert guarded.get(paths[0]).status == 200
        assert sum(file.stat().st_size for file in stored(guarded.gateway)) <= 8 << 20
    assert guarded.get(paths[1]).body == guarded.get(paths[1]).body
    assert shelf.targets == [*paths, paths[1]]
    restart(guarded, resolver, authority, keep, ["--cache", "3MiB"])
    assert len(stored(guarded.gateway)) == 2
    assert guarded.get(paths[0]).status == guarded.get(paths[1]).status == 200
    assert shelf.targets == [*paths, paths[1]]


@pytest.mark.parametrize("size", ["", "lots", "1kB"])
def test_a_bad_size_is_refused(tmp_path, resolver, size):
    flags = ["--allow", "a.test", "--resolver", resolver.endpoint, "--listen", "127.0.0.1:0"]
    done = run(WEIR, "serve", *flags, "--state", tmp_path, "--cache", size)
    assert done.returncode == 2 and "--cache" in done.stderr


def test_sandboxes_share_it_across_a_crash(
    cold_launcher, engine, authority, certificate, policy, keep
):
    launcher = cold_launcher.up(*CACHE, "--upstream-ca", authority.path)
    shelf = keep(Shelf(certificate, address=engine.outside))
    flags = policy({"preset": "npm", "url": shelf.url + MIRRORS["npm"]})
    script = f"curl -fsS {shelf.url}{TARBALL} | wc -c"
    sizes = [launcher.sh(script, *flags, check=True).stdout for _ in range(2)]
    engine.docker("kill", launcher.gateway)
    assert launcher.sh(script, *flags, check=True).stdout == sizes[0] == sizes[1] != "0\n"
    assert shelf.targets == [TARBALL]
    assert len({hit["container.id"] for hit in launcher.log.expect({"weir.cache": "hit"}, 2)}) == 2
