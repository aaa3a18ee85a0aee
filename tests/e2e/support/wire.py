"""HTTP/1 at the level of bytes, for what no real client would send."""

import socket
import ssl
import struct
from dataclasses import dataclass, field

from support.common import SANITIZED

# TSan makes a gateway ten times slower.
TIMEOUT = 60 if SANITIZED else 15


@dataclass
class Message:
    line: str
    fields: dict
    body: bytes = b""
    trailers: dict = field(default_factory=dict)

    @property
    def method(self):
        return self.line.split()[0]

    @property
    def target(self):
        return self.line.split()[1]

    @property
    def status(self):
        return int(self.line.split()[1])

    @property
    def reason(self):
        return self.fields.get("x-weir-reason")


class Reader:
    """Raises EOFError for a message that is cut short."""

    def __init__(self, connection):
        self.socket = connection
        self._unread = bytearray()

    def _more(self):
        data = self.socket.recv(1 << 20)
        if not data:
            raise EOFError
        self._unread += data

    def exactly(self, count):
        while len(self._unread) < count:
            self._more()
        data = bytes(self._unread[:count])
        del self._unread[:count]
        return data

    def line(self):
        while (end := self._unread.find(b"\r\n")) < 0:
            if self._unread.startswith(b"\x16\x03"):
                raise EOFError("this is TLS")
            self._more()
        return self.exactly(end + 2)[:-2].decode("latin-1")

    def rest(self):
        try:
            while True:
                self._more()
        except EOFError:
            return self.exactly(len(self._unread))

    def _fields(self):
        pairs = (line.split(":", 1) for line in iter(self.line, ""))
        return {name.lower(): value.strip() for name, value in pairs}

    def head(self):
        return Message(self.line(), self._fields())

    def chunk(self):
        size = int(self.line(), 16)
        return self.exactly(size + 2)[:-2] if size else b""

    def body(self, message):
        if message.fields.get("transfer-encoding") == "chunked":
            message.body = b"".join(iter(self.chunk, b""))
            message.trailers = self._fields()
        else:
            message.body = self.exactly(int(message.fields.get("content-length", 0)))
        return message

    def message(self):
        return self.body(self.head())


class Client(Reader):
    def __init__(self, port, source="127.0.0.1"):
        super().__init__(socket.create_connection(("127.0.0.1", port), TIMEOUT, (source, 0)))
        # Given the port of a server that has gone, TCP connects a socket to itself.
        if self.socket.getsockname() == ("127.0.0.1", port):
            self.socket.close()
            raise ConnectionRefusedError
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def send(self, data):
        self.socket.sendall(data.encode("latin-1") if isinstance(data, str) else data)
        return self

    def ask(self, data):
        return self.send(data).message()

    def connect(self, authority, early=b""):
        return self.ask(
            f"CONNECT {authority} HTTP/1.1\r\nHost: {authority}\r\n\r\n".encode() + early
        )


def request(url, method="GET", fields=(), body=""):
    host = url.split("/")[2]
    return "\r\n".join([f"{method} {url} HTTP/1.1", f"Host: {host}", *fields, "", body])


def reset(connection):
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    connection.close()


def client_hello(server_name):
    """A real one, from OpenSSL."""
    context = ssl.create_default_context()
    context.check_hostname = False
    out = ssl.MemoryBIO()
    try:
        context.wrap_bio(ssl.MemoryBIO(), out, server_hostname=server_name).do_handshake()
    except ssl.SSLWantReadError:
        return out.read()
