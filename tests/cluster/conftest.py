import contextlib
import ctypes
import os
import re
import shutil
import tarfile
import tempfile
from pathlib import Path

import pytest

from cluster import Cluster, write_image
from deployment import Deployment
from support.common import ROOT, WEIR, isolate_network, run
from support.images import write_root


def pytest_configure():
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[name]
    isolate_network()
    clone_newns = 0x20000
    assert ctypes.CDLL(None).unshare(clone_newns) == 0
    run("mount", "--make-rprivate", "/", check=True)


def gateway_image(folder):
    if given := os.environ.get("WEIR_IMAGE_ARCHIVE"):
        return given
    with tarfile.open(layer := folder / "weir-layer.tar", "w", dereference=True) as archive:
        archive.add(WEIR, "usr/bin/weir")
        for library in re.findall(r"/\S+", run("ldd", WEIR, check=True).stdout):
            archive.add(library)
    name = "weir:" + run(WEIR, "--version").stdout.split()[1]
    return write_image(folder / "weir.tar", name, layer, Entrypoint=["/usr/bin/weir"])


@pytest.fixture(scope="session")
def cluster(request):
    folder = Path(tempfile.mkdtemp(prefix="weir-"))
    probe = {"probe.py": (ROOT / "tests/e2e/support/probe.py").read_bytes()}
    tools = write_root(
        folder / "tools.tar", ["curl", "python3", "bind9-dnsutils", "redis-server"], files=probe
    )
    images = [
        gateway_image(folder),
        write_image(folder / "agent.tar", "agent:test", tools),
        write_image(folder / "redis.tar", "redis:7.2", tools),
        write_image(folder / "pause.tar", "pause:test", tools, Entrypoint=["sleep", "inf"]),
    ]
    with contextlib.closing(Cluster(folder)) as started:
        print(f"The cluster's logs are in {folder}, which stays after a failure.")
        started.start(images)
        yield started
        if request.session.testsfailed:
            print(started.kubectl("describe", "pods", "--all-namespaces"))
    if not request.session.testsfailed:
        shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(scope="session")
def weir(cluster, tmp_path_factory):
    deployment = Deployment(cluster, tmp_path_factory.mktemp("deployment"))
    deployment.replicas()
    return deployment
