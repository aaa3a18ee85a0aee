"""weir and its peers, each with one worker, 100 allowed domains, no cache of pages, and a log."""

import contextlib
import re
import secrets
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from agent_head import PLACEHOLDER
from stage import (
    DOMAINS,
    LOAD_CORE,
    NGINX_START,
    ORIGIN_ADDRESS,
    PLAIN,
    PROXY_CORE,
    RAW,
    SECURE,
    SECURE_HTTP2,
    UNOPENED,
    running,
)
from support.common import ROOT, WEIR
from support.fleet import Redis
from support.serve import write_policy

DNS_PORT = 5300

SQUID = """
http_port 127.0.0.1:3128
http_port 127.0.0.1:3129 ssl-bump tls-cert={folder}/ca.pem generate-host-certificates=on
sslcrtd_program /usr/lib/squid/security_file_certgen
sslcrtd_children 1
tls_outgoing_options cafile={roots}
acl first at_step SslBump1
ssl_bump stare first
ssl_bump bump all
acl listed dstdomain -n "{folder}/domains"
http_access allow listed
http_access deny all
cache deny all
cache_mem 0
access_log stdio:{folder}/log buffer-size=64KB
buffered_logs on
cache_log {folder}/cache.log
pid_filename none
netdb_filename none
pinger_enable off
eui_lookup off
client_db off
digest_generation off
via off
forwarded_for delete
visible_hostname bench
dns_nameservers 127.0.0.53
hosts_file none
max_filedescriptors 16384
shutdown_lifetime 0 seconds
"""
# These two have a fixed upstream and no CONNECT, so they are ceilings and not rivals.
NGINX = """
  access_log {folder}/log combined buffer=64k;
  map $host $listed {{ hostnames; default 0; {listed} }}
  upstream origin {{ server {origin}:8080; keepalive 256; keepalive_requests 100000000; }}
  server {{
    listen 127.0.0.1:3128 backlog=8192;
    proxy_http_version 1.1; proxy_set_header Connection ""; proxy_set_header Host $http_host;
    location / {{ if ($listed = 0) {{ return 403; }} proxy_pass http://origin; }}
  }}
}}
"""
HAPROXY = """
global
  nbthread 1
  maxconn 6000
  log stdout format raw local0
  tune.pipesize 1048576
  tune.bufsize {buffer}
defaults
  log global
  timeout connect 5s
  timeout client 5m
  timeout server 5m
listen unopened
  bind 127.0.0.1:3128
  option tcplog
  tcp-request inspect-delay 2s
  tcp-request content accept if {{ req.ssl_sni -m str -f {folder}/domains }}
  tcp-request content reject
  server origin {origin}:8080
listen inspected
  mode http
  option httplog
  bind 127.0.0.1:3129 ssl crt {folder}/leaf.pem
  http-request deny unless {{ req.hdr(host),field(1,:),lower -m str -f {folder}/domains }}
  http-reuse always
  server origin {origin}:8443 ssl verify required ca-file {roots}
listen inspected_http2
  mode http
  option httplog
  bind 127.0.0.1:3131 ssl crt {folder}/leaf.pem alpn h2
  http-request deny unless {{ req.hdr(host),field(1,:),lower -m str -f {folder}/domains }}
  http-reuse always
  server origin {origin}:8444 ssl verify required ca-file {roots} alpn h2
listen raw
  bind 127.0.0.1:3130
  option tcplog
  option splice-response
  server origin {origin}:8080
"""
DNSDIST = """
setSecurityPollSuffix("")
setLocal("127.0.0.1:{port}")
newServer({{address="127.0.0.53:53"}}):setUp()
getPool(""):setCache(newPacketCache(10000))
setUDPMultipleMessagesVectorSize(32)
listed = newSuffixMatchNode()
for name in io.lines("{folder}/domains") do listed:add(newDNSName(name)) end
addAction(AllRule(), LogAction("{folder}/log", false, true, true, false, true))
addAction(NotRule(SuffixMatchNodeRule(listed)), RCodeAction(DNSRCode.REFUSED))
"""


@dataclass
class Proxy:
    pid: int
    folder: Path
    roots: Path = None
    takes_connect: bool = False
    inspected_port: int = 3129
    raw_port: int = 3128
    http2_port: int = 3128
    # Some peers lose the end of their buffer when they stop, or drop lines under load.
    keeps_every_record: bool = False

    helpers: tuple = ()  # other processes whose CPU counts

    def cpu_seconds(self):
        threads = [
            t for pid in (self.pid, *self.helpers) for t in Path(f"/proc/{pid}/task").iterdir()
        ]
        return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9

    def start_counting(self):
        self._start = self.cpu_seconds(), time.monotonic()

    def counted(self):
        """Seconds of CPU, and seconds on the clock."""
        return self.cpu_seconds() - self._start[0], time.monotonic() - self._start[1]

    def memory_bytes(self):
        status = Path(f"/proc/{self.pid}/status").read_text()
        return 1024 * int(re.search(r"VmRSS:\s+(\d+)", status)[1])

    def records(self):
        return sum(file.read_bytes().count(b"\n") for file in self.folder.glob("log*"))


def new_folder(stage):
    folder = Path(tempfile.mkdtemp(dir=stage.folder))
    # Some give up root before they open their logs.
    folder.chmod(0o777)
    (folder / "domains").write_text("\n".join(DOMAINS))
    return folder


def written(path, text, stage, **values):
    values |= {"folder": path.parent, "roots": stage.authority.path, "origin": ORIGIN_ADDRESS}
    path.write_text(text.format(**values))
    return path


@contextlib.contextmanager
def weir(stage, threads=1, rules=100, wrapper=(), binary=WEIR, more_rules=(), flags=(), **keys):
    folder = new_folder(stage)
    allow = [PLAIN, SECURE, {"host": UNOPENED, "inspect": False}, {"host": RAW, "protocol": "tcp"}]
    allow += [SECURE_HTTP2, *more_rules]
    allow += [f"site{number}.example" for number in range(rules - len(allow))]
    write_policy(folder / "policy", allow, private_networks=ORIGIN_ADDRESS, **keys)
    command = [*wrapper, binary, "serve", "--log", folder / "log", *flags]
    command += [] if "--clients" in flags else ["--policy", folder / "policy"]
    command += [] if "--clients" in flags else ["--dns", f"127.0.0.1:{DNS_PORT}"]
    command += ["--threads", threads, "--resolver", "127.0.0.53:53", "--state", folder / "state"]
    # Out of reach of the load, and still counted.
    command += ["--upstream-ca", stage.authority.path, "--dns-rate", 1_000_000]
    cores = PROXY_CORE if threads == 1 else f"{PROXY_CORE},{LOAD_CORE}"
    with running(cores, "127.0.0.1", 3128, *command) as process:
        roots = folder / "state/ca/certificate.pem"
        yield Proxy(process.pid, folder, roots, True, 3128, keeps_every_record=True)


def weir_with_a_secret(stage, **settings):
    (file := stage.folder / "key").write_text(secrets.token_urlsafe(80))
    key = {"name": "KEY", "from": f"file:{file}", "hosts": [SECURE], "placeholder": PLACEHOLDER}
    return weir(stage, secrets=[key], **settings)


def weir_with_a_budget(stage, **settings):
    return weir(stage, upload_budget="10GB", **settings)


@contextlib.contextmanager
def weir_with_the_ledger(stage):
    with (
        contextlib.closing(Redis(stage.folder)) as redis,
        weir(stage, flags=["--ledger", redis.url], upload_budget="10GB") as proxy,
    ):
        proxy.helpers = [redis.process.pid]
        yield proxy


def weir_with_two_threads(stage):
    return weir(stage, threads=2)


@contextlib.contextmanager
def squid(stage):
    folder = new_folder(stage)
    key = (stage.folder / "authority.key").read_text()
    (folder / "ca.pem").write_text(stage.authority.path.read_text() + key)
    command = ["squid", "-N", "-n", "bench", "-f", written(folder / "config", SQUID, stage)]
    with running(PROXY_CORE, "127.0.0.1", 3129, *command) as process:
        yield Proxy(process.pid, folder, stage.authority.path, True)


@contextlib.contextmanager
def nginx(stage):
    listed = " ".join(f"{name} 1;" for name in DOMAINS)
    config = written(new_folder(stage) / "config", NGINX_START + NGINX, stage, listed=listed)
    with running(PROXY_CORE, "127.0.0.1", 3128, "nginx", "-c", config) as process:
        yield Proxy(process.pid, config.parent)


@contextlib.contextmanager
def haproxy(stage, buffer=16384, loader=()):
    folder, leaf = new_folder(stage), stage.certificate
    (folder / "leaf.pem").write_text(leaf.path.read_text() + leaf.key.read_text())
    command = [
        *loader,
        "/usr/sbin/haproxy",
        "-db",
        "-f",
        written(folder / "config", HAPROXY, stage, buffer=buffer),
    ]
    with (
        (folder / "log").open("w") as log,
        running(PROXY_CORE, "127.0.0.1", 3130, *command, output=log) as process,
    ):
        yield Proxy(process.pid, folder, stage.authority.path, raw_port=3130, http2_port=3131)


def haproxy_for_bulk(stage):
    return haproxy(stage, buffer=262144)


def haproxy_on_our_openssl(stage, **settings):
    (loader,) = (ROOT / "build/newer-openssl").glob("usr/lib/*/ld-linux*")
    return haproxy(stage, loader=[loader, "--library-path", loader.parent], **settings)


def haproxy_on_our_openssl_for_bulk(stage):
    return haproxy_on_our_openssl(stage, buffer=262144)


@contextlib.contextmanager
def dnsmasq(stage):
    folder = new_folder(stage)
    command = ["dnsmasq", "-k", "--conf-file=/dev/null", "--no-resolv", "--no-hosts", "--pid-file="]
    command += ["--bind-interfaces", "--listen-address=127.0.0.1", f"--port={DNS_PORT}"]
    command += ["--cache-size=10000", "--address=/#/", f"--log-facility={folder}/log"]
    command += ["--log-queries", "--log-async=100"]
    command += [f"--server=/{name}/127.0.0.53" for name in DOMAINS]
    with running(PROXY_CORE, "127.0.0.1", DNS_PORT, *command) as process:
        yield Proxy(process.pid, folder)


@contextlib.contextmanager
def dnsdist(stage):
    config = written(new_folder(stage) / "config", DNSDIST, stage, port=DNS_PORT)
    with running(PROXY_CORE, "127.0.0.1", DNS_PORT, "dnsdist", "--supervised", "-C", config) as p:
        yield Proxy(p.pid, config.parent)
