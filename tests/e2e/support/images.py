"""Images made from this machine's Debian packages, since a sealed engine can pull nothing."""

import gzip
import hashlib
import io
import json
import os
import re
import shutil
import tarfile
from pathlib import Path

from support.common import run
from support.origins import HttpOrigin, reply

LEFT_OUT = re.compile(r"/usr/share/(doc|man|info|locale|lintian)/|/(proc|sys|dev|run)$")


def with_dependencies(packages, without):
    columns = "${db:Status-Status}\t${Package}\t${Provides}\t${Pre-Depends}, ${Depends}\n"
    needs, providers = {}, {}
    for row in run("dpkg-query", "-W", "-f", columns, check=True).stdout.splitlines():
        status, name, provides, depends = row.split("\t")
        if status == "installed":
            needs[name] = depends
            providers |= dict.fromkeys(re.findall(r"(?:^|, )([^ ,]+)", provides), name)
    providers |= {name: name for name in needs}
    chosen, waiting = set(), list(packages)
    while waiting:
        if (name := waiting.pop()) in chosen or name in without:
            continue
        assert name in needs, f"the package {name} is not installed; run scripts/install-packages"
        chosen.add(name)
        for choices in needs[name].split(","):
            names = re.findall(r"(?:^|\|) *([^ :|]+)", choices)
            waiting += [providers[choice] for choice in names if choice in providers][:1]
    return chosen


def installed_npm():
    """Its package, and its files, since it may have updated itself after that was installed."""
    command = Path(shutil.which("npm")).resolve()
    package = run("dpkg", "-S", command, check=True).stdout.split(":")[0]
    return package, list(command.parents[1].rglob("*"))


def _add_text(archive, name, text):
    entry = tarfile.TarInfo(name)
    entry.size = len(text)
    entry.mode = 0o755 if text.startswith((b"#!", b"\x7fELF")) else 0o644
    archive.addfile(entry, io.BytesIO(text))


def _add_link(archive, name, target):
    entry = tarfile.TarInfo(name)
    entry.type, entry.linkname = tarfile.SYMTYPE, target
    archive.addfile(entry)


def write_root(path, packages, more_paths=(), files=None, without=()):
    """A root file system with these packages, BusyBox for the rest, and `files` as given."""
    listed = run(
        "dpkg", "-L", *with_dependencies([*packages, "busybox-static"], without), check=True
    ).stdout
    paths = {"/bin", "/sbin", "/lib", "/lib64", "/tmp", "/etc"}
    for line in [*listed.splitlines(), *map(str, more_paths)]:
        if line.startswith("/") and line != "/." and not LEFT_OUT.search(line):
            # Through the links of a merged /usr.
            real = Path(line).parent.resolve() / Path(line).name
            paths |= {str(real), *map(str, real.parents[:-1])}
    files = {"etc/passwd": b"root:x:0:0::/root:/bin/sh\n", **(files or {})}
    with tarfile.open(path, "w") as archive:
        for name in sorted(paths):
            if name[1:] not in files and (os.path.islink(name) or os.access(name, os.R_OK)):
                archive.add(name, recursive=False)
        for applet in run("busybox", "--list").stdout.split():
            if f"/usr/bin/{applet}" not in paths and f"usr/bin/{applet}" not in files:
                _add_link(archive, f"usr/bin/{applet}", "busybox")
        for name, text in files.items():
            _add_text(archive, name, text)
    return path


def oci_registry(name, layer):
    """A registry that has one image, of one layer."""
    kind = "application/vnd.docker."
    paths = {"/v2/": reply(b"{}")}

    def digest(data):
        return "sha256:" + hashlib.sha256(data).hexdigest()

    def blob(data, media_type):
        paths[f"/v2/{name}/blobs/{digest(data)}"] = reply(data)
        return {"mediaType": kind + media_type, "size": len(data), "digest": digest(data)}

    architecture = run("docker", "version", "--format", "{{.Server.Arch}}").stdout.strip()
    root = {"type": "layers", "diff_ids": [digest(layer)]}
    config = {"architecture": architecture, "os": "linux", "config": {}, "rootfs": root}
    manifest = {
        "schemaVersion": 2,
        "mediaType": kind + "distribution.manifest.v2+json",
        "config": blob(json.dumps(config).encode(), "container.image.v1+json"),
        "layers": [blob(gzip.compress(layer), "image.rootfs.diff.tar.gzip")],
    }
    text = json.dumps(manifest).encode()
    for reference in ("latest", digest(text)):
        fields = [
            f"Content-Type: {manifest['mediaType']}",
            f"Docker-Content-Digest: {digest(text)}",
        ]
        paths[f"/v2/{name}/manifests/{reference}"] = reply(text, fields=fields)
    unknown = b'{"errors": [{"code": "MANIFEST_UNKNOWN", "message": "manifest unknown"}]}'
    missing = reply(unknown, "404 Not Found", ["Content-Type: application/json"])
    return HttpOrigin(lambda request: paths.get(request.target, missing))
