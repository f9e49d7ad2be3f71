"""The frames of schema/frame.hpp that a client may send, written from that description."""

import ctypes
import json
import struct

BLOB_PIECE = 16


def xxh3(data):
    function = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    function.argtypes, function.restype = [ctypes.c_char_p, ctypes.c_size_t], ctypes.c_uint64
    return function(data, len(data))


def stored_as_zstd(data):
    """One raw block, of fewer than 256 bytes."""
    block_header = (len(data) << 3 | 1).to_bytes(3, "little")
    return b"\x28\xb5\x2f\xfd\x20" + bytes([len(data)]) + block_header + data


def blob_piece(blob, offset, data, **members):
    message = json.dumps({"blob": blob, "offset": offset, "size": len(data)} | members).encode()
    body = stored_as_zstd(data)
    rest = struct.pack("<4I", len(message), len(body), 0, BLOB_PIECE) + message + body
    return struct.pack("<Q", xxh3(rest)) + rest
