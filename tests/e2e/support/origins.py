"""Servers that stand for the outside world, and remember what reached them."""

import contextlib
import socket
import ssl
import threading
import uuid
from dataclasses import dataclass

from support.common import run
from support.wire import Reader


class TcpOrigin:
    """Calls `serve(connection)` on a thread for each connection."""

    def __init__(self, serve, address="127.0.0.1", port=0):
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        self._listener = socket.create_server((address, port), family=family, backlog=1024)
        self.port = self._listener.getsockname()[1]
        self.connections = 0
        self._serve = serve
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                connection, _ = self._listener.accept()
                self.connections += 1
                threading.Thread(target=self._run, args=(connection,), daemon=True).start()

    def _run(self, connection):
        connection.settimeout(60)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with connection, contextlib.suppress(OSError, EOFError):
            self._serve(connection)

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()


class Sink(TcpOrigin):
    """Keeps every byte that it gets."""

    def __init__(self, **where):
        self.received = b""
        self.closed = 0
        super().__init__(self._keep, **where)

    def _keep(self, connection):
        try:
            while data := connection.recv(65536):
                self.received += data
        finally:
            self.closed += 1


def echo(connection):
    while data := connection.recv(65536):
        connection.sendall(data)


def reply(body=b"hello", status="200 OK", fields=()):
    lines = [f"HTTP/1.1 {status}", f"Content-Length: {len(body)}", *fields, "", ""]
    return "\r\n".join(lines).encode() + body


class CutShort(EOFError):
    """Raised among the pieces of a Streamed response, to break it off."""


@dataclass
class Streamed:
    """A response of unknown length, each piece of which is sent as soon as it is made."""

    pieces: object
    fields: list = ()
    trailers: list = ()
    status: int = 200

    def as_http1(self):
        lines = [f"HTTP/1.1 {self.status} OK", "Transfer-Encoding: chunked", *self.fields, "", ""]
        yield "\r\n".join(lines).encode()
        for piece in self.pieces:
            yield b"%x\r\n%s\r\n" % (len(piece), piece)
        yield "\r\n".join(["0", *self.trailers, "", ""]).encode()


class HttpOrigin(TcpOrigin):
    """Answers each whole request with what `respond(request)` gives: bytes, or Streamed."""

    def __init__(self, respond=lambda request: reply(), tls=None, **where):
        self.requests = []
        self.heads = []
        self._respond = respond
        self._tls = tls
        super().__init__(self._converse, **where)

    @property
    def targets(self):
        """Of every request that began to arrive."""
        return [head.target for head in self.heads]

    def forget(self):
        self.requests.clear()
        self.heads.clear()

    def _converse(self, connection):
        if self._tls:
            connection = self._tls.wrap_socket(connection, server_side=True)
        with connection:
            reader = Reader(connection)
            while True:
                request = reader.head()
                request.reader = reader  # for a protocol that takes the connection over
                request.was_resumed = self._tls and connection.session_reused
                self.heads.append(request)
                if request.fields.get("expect") == "100-continue":
                    connection.sendall(b"HTTP/1.1 100 Continue\r\n\r\n")
                self.requests.append(reader.body(request))
                response = self._respond(request)
                if isinstance(response, Streamed):
                    for piece in response.as_http1():
                        connection.sendall(piece)
                    continue
                if request.method == "HEAD":
                    response = response[: response.index(b"\r\n\r\n") + 4]
                connection.sendall(response)


@dataclass
class Certificate:
    path: object
    key: object

    def server(self, alpn=None):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.path, self.key)
        if alpn:
            context.set_alpn_protocols(alpn)
        return context


class Authority:
    """The CA of the pretended outside world."""

    def __init__(self, folder):
        self.folder = folder
        self.path = self._issue(
            "authority", "-subj", "/CN=Test authority", "-addext", "keyUsage=keyCertSign"
        ).path

    def _issue(self, name, *options):
        made = Certificate(self.folder / f"{name}.pem", self.folder / f"{name}.key")
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
        files = ["-keyout", made.key, "-out", made.path]
        run("openssl", "req", "-x509", *key, *files, "-days", "2", *options, check=True)
        return made

    def certify(self, *names, days=2):
        listed = ",".join(("IP:" if name[-1].isdigit() else "DNS:") + name for name in names)
        made = self._issue(uuid.uuid4().hex, "-subj", "/CN=Test origin")
        (extensions := self.folder / "extensions").write_text(f"subjectAltName={listed}")
        issuer = ["-CA", self.path, "-CAkey", self.folder / "authority.key", "-days", days]
        files = ["-clrext", "-extfile", extensions, "-in", made.path, "-out", made.path]
        run("openssl", "x509", *issuer, *files, check=True)
        return made
