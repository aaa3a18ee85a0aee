"""A one-node Kubernetes cluster, for a process that has its own network and mounts."""

import hashlib
import io
import json
import platform
import secrets
import subprocess
import tarfile
from pathlib import Path

from support.common import eventually, run

NODE = "192.0.2.1"
PODS = "10.88.0.0/24"
CONTAINERD = """
version = 2
root = "{folder}/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "pause:test"
  restrict_oom_score_adj = true
  disable_apparmor = true
  cni = {{ bin_dir = "/usr/lib/cni", conf_dir = "{folder}/cni" }}
"""
# The kubelet sets these for the whole machine, so it is given copies.
KERNEL_SETTINGS = [
    "vm/overcommit_memory",
    "vm/panic_on_oom",
    "kernel/panic",
    "kernel/panic_on_oops",
]
KERNEL_SETTINGS += ["kernel/keys/root_maxkeys", "kernel/keys/root_maxbytes"]


def write_image(path, name, layer, **config):
    """As `docker save` would."""
    data = layer.read_bytes()
    root = {"type": "layers", "diff_ids": ["sha256:" + hashlib.sha256(data).hexdigest()]}
    architecture = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]
    config["Env"] = ["PATH=/usr/bin"]
    about = {"architecture": architecture, "os": "linux", "config": config, "rootfs": root}
    manifest = [{"Config": "config.json", "RepoTags": [name], "Layers": ["layer.tar"]}]
    files = {"config.json": json.dumps(about).encode(), "layer.tar": data}
    files["manifest.json"] = json.dumps(manifest).encode()
    with tarfile.open(path, "w") as archive:
        for file, contents in files.items():
            entry = tarfile.TarInfo(file)
            entry.size = len(contents)
            archive.addfile(entry, io.BytesIO(contents))
    return path


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        self.config = folder / "kubeconfig"
        self._processes = []

    def start(self, images):
        self._prepare_node()
        self._start_control_plane()
        self._start_runtime(images)
        self._start_kubelet()
        eventually(lambda: " Ready" in self.kubectl("get", "nodes"), 120)

    def _start(self, *command):
        with (self.folder / f"{command[0]}.log").open("w") as log:
            words = [str(word) for word in command]
            self._processes.append(subprocess.Popen(words, stdout=log, stderr=log))

    def _write(self, name, contents):
        (path := self.folder / name).parent.mkdir(exist_ok=True)
        path.write_text(contents if isinstance(contents, str) else json.dumps(contents))
        return path

    def _prepare_node(self):
        for place in ("/run", "/var/lib", "/var/log"):
            run("mount", "-t", "tmpfs", "tmpfs", place, check=True)
        for name in KERNEL_SETTINGS:
            if (setting := Path("/proc/sys", name)).exists():
                copy = self._write(f"kernel/{setting.name}", setting.read_text())
                run("mount", "--bind", copy, setting, check=True)
        run("mount", "--make-rshared", "/", check=True)
        run("ip", "link", "add", "node", "up", "type", "bridge", check=True)
        run("ip", "address", "add", f"{NODE}/24", "dev", "node", check=True)

    def _start_control_plane(self):
        token, key = secrets.token_hex(), self.folder / "accounts.key"
        run("openssl", "genrsa", "-out", key, check=True)
        server = {"server": f"https://{NODE}:6443", "insecure-skip-tls-verify": True}
        self._write(
            "kubeconfig",
            {
                "apiVersion": "v1",
                "kind": "Config",
                "clusters": [{"name": "test", "cluster": server}],
                "users": [{"name": "test", "user": {"token": token}}],
                "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
                "current-context": "test",
            },
        )
        self._start("etcd", "--data-dir=/var/lib/etcd")
        tokens = self._write("tokens", f"{token},admin,admin,system:masters")
        self._start(
            "kube-apiserver",
            "--etcd-servers=http://127.0.0.1:2379",
            f"--advertise-address={NODE}",
            f"--token-auth-file={tokens}",
            "--service-cluster-ip-range=10.96.0.0/24",
            "--service-account-issuer=https://cluster.test",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
            "--authorization-mode=RBAC",
            "--kubelet-preferred-address-types=InternalIP",
        )
        eventually(lambda: self.try_kubectl("get", "--raw", "/readyz").returncode == 0, 120)
        alone = [f"--kubeconfig={self.config}", "--leader-elect=false"]
        more = ["--flex-volume-plugin-dir=/var/lib/flex"]
        more.append("--root-ca-file=/var/run/kubernetes/apiserver.crt")
        self._start("kube-controller-manager", *alone, *more)
        self._start("kube-scheduler", *alone)

    def _start_runtime(self, images):
        addresses = {"type": "host-local", "subnet": PODS, "routes": [{"dst": "0.0.0.0/0"}]}
        network = {"cniVersion": "0.4.0", "name": "pods", "type": "ptp", "ipam": addresses}
        self._write("cni/pods.conf", network)
        settings = self._write("containerd.toml", CONTAINERD.format(folder=self.folder))
        self._start("containerd", "--config", settings)
        eventually(lambda: run("ctr", "version").returncode == 0, 60)
        for image in images:
            run("ctr", "--namespace=k8s.io", "images", "import", image, check=True)

    def _start_kubelet(self):
        settings = {
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
            "authorization": {"mode": "AlwaysAllow"},
            "cgroupsPerQOS": False,
            "enforceNodeAllocatable": [],
            "evictionHard": {"nodefs.available": "0%", "imagefs.available": "0%"},
            "imageGCHighThresholdPercent": 100,
            "failSwapOn": False,
            "localStorageCapacityIsolation": False,
            "resolvConf": "",
            "syncFrequency": "5s",
            "volumePluginDir": "/var/lib/flex",
        }
        own = [f"--kubeconfig={self.config}", "--hostname-override=node"]
        self._start(
            "kubelet", *own, f"--node-ip={NODE}", "--config", self._write("kubelet.json", settings)
        )
        untouched = ["max-per-core", "tcp-timeout-established", "tcp-timeout-close-wait"]
        own += [f"--conntrack-{name}=0" for name in untouched]
        self._start("kube-proxy", *own, f"--cluster-cidr={PODS}", "--proxy-mode=nftables")

    def try_kubectl(self, *arguments, **options):
        flags = [f"--kubeconfig={self.config}", f"--cache-dir={self.folder}/cache", "-n", "weir"]
        return run("kubectl", *flags, *arguments, timeout=300, **options)

    def kubectl(self, *arguments, **options):
        return self.try_kubectl(*arguments, check=True, **options).stdout

    def close(self):
        # Through the kubelet, which removes their control groups.
        everything = ["deployments,statefulsets,pods", "--all", "--all-namespaces"]
        self.try_kubectl("delete", *everything, "--grace-period=1", "--timeout=90s")
        for process in reversed(self._processes):
            process.kill()
            process.wait()
