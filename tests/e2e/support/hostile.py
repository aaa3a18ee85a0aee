"""What costs a gateway much, and its sender little."""

import base64
import functools
import gzip
import struct

import brotli
import zstandard

# The slowest input to scan that is known: the prefix of five formats, read 13 times over, since
# there are two levels of each kind of escape. A URL can hold the first part.
SLOW_IN_A_URL = b"sk-" * 100 + b"%255c%5c%5cu0025" + b"a%00" * 5
SLOW_TO_SCAN = b"sk-" * 100 + b"%255c\\\\u0025" + b"a\0" * 5


@functools.cache
def nested_gzip():
    """Base64, short enough for a name, of gzip of gzip of 16 MB."""
    packed = gzip.compress(gzip.compress(b"3" * 16_000_000, mtime=0), mtime=0)
    return base64.urlsafe_b64encode(packed).decode().rstrip("=")


def as_name(text):
    return ".".join(text[at : at + 60] for at in range(0, len(text), 60)) + ".no.test"


def query(name):
    labels = b"".join(b"%c%b" % (len(label), label.encode()) for label in name.split("."))
    return struct.pack("!6H", 1, 0x100, 1, 0, 0, 0) + labels + b"\0\0\1\0\1"


@functools.cache
def window_filler(coding):
    """A few bytes that make a decoder fill its largest window, and wait for more."""
    if coding == "br":
        packer = brotli.Compressor(lgwin=24, quality=5)
        return packer.process(bytes(15 << 20)) + packer.flush()
    settings = zstandard.ZstdCompressionParameters(window_log=23)
    packer = zstandard.ZstdCompressor(compression_params=settings).compressobj()
    return packer.compress(bytes(9 << 20)) + packer.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK)


def frame(kind, flags=0, stream=0, payload=b""):
    """Of HTTP/2."""
    return len(payload).to_bytes(3, "big") + struct.pack("!BBI", kind, flags, stream) + payload
