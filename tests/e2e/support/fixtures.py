"""The fixtures of tests/e2e and tests/agents."""

import contextlib
import itertools
import os
import select
import tempfile
from pathlib import Path

import pytest

from support.common import Log, isolate_network
from support.engine import Engine, Launcher
from support.fleet import Fleet, Redis
from support.images import write_root
from support.origins import Authority, TcpOrigin
from support.packages import Firewall, Shelf
from support.resolver import Resolver
from support.serve import LOOPBACK, Serve, write_policy
from support.site import VERSIONS, Site
from support.user import User


def pytest_configure():
    for name in list(os.environ):
        if (
            name.lower().endswith("_proxy")
            or name.startswith("SUDO_")
            or name in ("WEIR_STATE", "SSL_CERT_FILE")
        ):
            del os.environ[name]
    if os.geteuid() == 0:
        isolate_network()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "engine" in item.fixturenames:
            item.add_marker("engine")


@pytest.fixture(autouse=True)
def no_late_records():
    """Set up first, so it ends last: by then the test's gateways and sandboxes have stopped."""
    yield
    Log.check_for_late_records()


@pytest.fixture
def keep():
    """Closes what it is given at the end of the test."""
    with contextlib.ExitStack() as stack:
        yield lambda thing: stack.enter_context(contextlib.closing(thing))


@pytest.fixture
def resolver(keep):
    return keep(Resolver())


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture
def serve(tmp_path, resolver, authority, keep):
    """Starts a gateway with these allow rules. Loopback is open, since the origins are there."""

    def start(*allow, flags=(), options=None, **policy):
        folder = Path(tempfile.mkdtemp(dir=tmp_path))
        policy.setdefault("private_networks", LOOPBACK)
        file = write_policy(folder / "policy.yaml", allow, **policy)
        flags = [*flags, "--upstream-ca", authority.path]
        return keep(Serve(folder, resolver.endpoint, file, flags, **options or {}))

    return start


@pytest.fixture
def fleet(tmp_path, resolver, authority, keep):
    return Fleet(tmp_path, resolver, authority, keep)


@pytest.fixture
def redis(tmp_path, keep):
    return keep(Redis(tmp_path))


@pytest.fixture(scope="session")
def certificate(authority):
    return authority.certify("ok.test", "a.ok.test")


@pytest.fixture(params=itertools.product(VERSIONS, repeat=2), ids=" to ".join)
def pairing(request):
    """The client's protocol and the origin's."""
    return request.param


@pytest.fixture
def site(serve, certificate, pairing, keep):
    return lambda *given, **more: keep(Site(serve, certificate, *pairing, *given, **more))


@pytest.fixture
def shelf(certificate, keep):
    return keep(Shelf(certificate))


@pytest.fixture
def firewall(serve, shelf, tmp_path):
    """Starts a gateway with every package preset, and these package rules."""
    return lambda flags=(), **rules: Firewall(serve, shelf, tmp_path, flags, rules)


@pytest.fixture
def user(resolver, authority, keep):
    return keep(User(resolver, authority))


@pytest.fixture
def relay(keep):
    """A listener that leads through a gateway's CONNECT, for clients that know no proxy."""

    def start(gateway, where):
        def join(connection):
            (tunnel := gateway.client()).connect(where)
            other = {connection: tunnel.socket, tunnel.socket: connection}
            with tunnel.socket:
                while ready := select.select(list(other), [], [], 60)[0]:
                    for source in ready:
                        if not (data := source.recv(1 << 20)):
                            return
                        other[source].sendall(data)

        return keep(TcpOrigin(join))

    return start


@pytest.fixture(scope="session")
def engine():
    if why := Engine.missing():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(why)
    with contextlib.closing(Engine()) as started:
        yield started


@pytest.fixture(scope="session")
def image(engine, authority):
    files = {
        "authority.pem": authority.path.read_bytes(),
        "probe.py": (Path(__file__).parent / "probe.py").read_bytes(),
    }
    root = write_root(
        engine.folder / "root.tar", ["curl", "bind9-dnsutils", "python3"], files=files
    )
    return engine.import_image(root)


@pytest.fixture(scope="session")
def outside_resolver(engine):
    with contextlib.closing(Resolver(engine.outside)) as started:
        yield started


@pytest.fixture(scope="session")
def shared_launcher(engine, image, outside_resolver, authority):
    launcher = Launcher(engine, image, outside_resolver, engine.folder / "shared-state")
    with contextlib.closing(launcher):
        yield launcher.up("--upstream-ca", authority.path)


@pytest.fixture
def launcher(shared_launcher):
    """A launcher whose gateway is up, and is shared with other tests."""
    yield shared_launcher
    shared_launcher.clear()


@pytest.fixture
def cold_launcher(engine, image, outside_resolver, keep):
    """A launcher with no gateway yet."""
    return keep(Launcher(engine, image, outside_resolver, engine.folder / engine.new_name()))


@pytest.fixture
def policy(engine, tmp_path):
    """Flags for a sandbox whose allowed names may lead to the tests' origins."""

    def write(*allow, **more):
        file = Path(tempfile.mkdtemp(dir=tmp_path)) / "policy.yaml"
        return ["--policy", write_policy(file, allow, private_networks=[engine.outside], **more)]

    return write
