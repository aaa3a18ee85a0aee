"""The origin and the resolver that a benchmark runs against."""

import contextlib
import os
import socket
import subprocess
from pathlib import Path

from support.common import eventually, run
from support.origins import Authority

# Not on loopback, which no real origin is, and for which weir makes a further check.
ORIGIN_ADDRESS = "10.0.0.2"
BODY = "x" * 1024
BULK_BYTES = 1 << 28
# One name for each way in which weir carries a connection. All lead to the same origin.
PLAIN, SECURE, UNOPENED, RAW = "ok.test:8080", "ok.test:8443", "unopened.test:8080", "raw.test:8080"
SECURE_HTTP2 = "ok.test:8444"
DOMAINS = ["ok.test", "unopened.test", "raw.test", *(f"site{n}.example" for n in range(97))]
# The proxy has one core to itself; the origin and the load share the other.
PROXY_CORE, LOAD_CORE = sorted(os.sched_getaffinity(0))[:2]

NGINX_START = """
daemon off; master_process off; pid {folder}/nginx.pid; error_log {folder}/nginx.log;
events {{ worker_connections 16000; }}
http {{
  keepalive_requests 100000000; client_body_temp_path {folder}; proxy_temp_path {folder};
  fastcgi_temp_path {folder}; uwsgi_temp_path {folder}; scgi_temp_path {folder};
"""
ORIGIN = """
  access_log off; sendfile on;
  server {{
    listen {origin}:8080 backlog=8192; listen {origin}:8443 ssl; ssl_protocols TLSv1.3;
    listen {origin}:8444 ssl http2; client_max_body_size 0; client_body_buffer_size 8m;
    ssl_certificate {certificate.path}; ssl_certificate_key {certificate.key};
    # By way of itself, so that it reads all of a body before it answers.
    location /upload {{
      proxy_pass http://{origin}:8080/; proxy_pass_request_body off;
      proxy_set_header Content-Length "";
    }}
    location / {{ return 200 "{body}"; }}
    location /once {{ keepalive_timeout 0; return 200 "{body}"; }}
    location /bulk {{ root {folder}; }}
  }}
}}
"""


def listens(address, port):
    with socket.socket() as probe:
        return probe.connect_ex((address, port)) == 0


@contextlib.contextmanager
def running(cores, address, port, *command, output=subprocess.DEVNULL):
    words = ["taskset", "-c", *map(str, (cores, *command))]
    # With OpenSSL's own defaults, as in the gateway's container, whatever this system prefers.
    env = os.environ | {"OPENSSL_CONF": os.devnull}
    process = subprocess.Popen(words, env=env, stdout=output, stderr=subprocess.DEVNULL)
    try:
        eventually(lambda: listens(address, port), 120)
        yield process
    finally:
        process.terminate()
        process.wait(60)


class Stage:
    def __init__(self, folder, stack):
        self.folder = folder
        self.authority = Authority(folder)
        self.certificate = self.authority.certify("ok.test")
        with (folder / "bulk").open("wb") as bulk:
            bulk.truncate(BULK_BYTES)
        config = folder / "nginx.conf"
        values = {"folder": folder, "certificate": self.certificate, "body": BODY}
        config.write_text((NGINX_START + ORIGIN).format(origin=ORIGIN_ADDRESS, **values))
        # Each proxy leaves thousands of ports in TIME_WAIT for the next.
        Path("/proc/sys/net/ipv4/ip_local_port_range").write_text("10000 65000")
        run("ip", "address", "add", ORIGIN_ADDRESS, "dev", "lo", check=True)
        stack.enter_context(running(LOAD_CORE, ORIGIN_ADDRESS, 8080, "nginx", "-c", config))
        dnsmasq = ["dnsmasq", "--no-daemon", "--conf-file=/dev/null", "--no-resolv", "--no-hosts"]
        dnsmasq += ["--bind-interfaces", "--listen-address=127.0.0.53", "--local-ttl=3600"]
        dnsmasq += ["--local=/test/", f"--host-record={','.join(DOMAINS[:3])},{ORIGIN_ADDRESS}"]
        stack.enter_context(running(LOAD_CORE, "127.0.0.53", 53, *dnsmasq))
