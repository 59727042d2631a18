"""Protocol Buffers without a schema: Apple publishes none, and only a few numbered fields are needed."""

import struct
import zlib

_MAX_UNPACKED_BYTES = 128 * 2**20
_FIXED_WIDTHS = {1: 8, 5: 4}


class Undecodable(Exception):
    pass


def unpack(data: bytes) -> bytes:
    unpacker = zlib.decompressobj(wbits=31)
    try:
        plain = unpacker.decompress(data, _MAX_UNPACKED_BYTES)
    except zlib.error:
        raise Undecodable from None
    if not unpacker.eof:
        raise Undecodable
    return plain


class Message:
    def __init__(self, data: bytes) -> None:
        self._fields: dict[int, list[int | bytes]] = {}
        position = 0
        while position < len(data):
            key, position = _varint(data, position)
            value: int | bytes
            if key & 7 == 0:
                value, position = _varint(data, position)
            else:
                length, position = _varint(data, position) if key & 7 == 2 else (_FIXED_WIDTHS.get(key & 7), position)
                if length is None or position + length > len(data):
                    raise Undecodable
                value, position = data[position : position + length], position + length
            self._fields.setdefault(key >> 3, []).append(value)

    def has(self, field: int) -> bool:
        return field in self._fields

    def number(self, field: int, default: int = 0) -> int:
        value = self._fields.get(field, [default])[-1]
        if not isinstance(value, int):
            raise Undecodable
        return value - 2**64 if value >= 2**63 else value

    def real(self, field: int) -> float:
        data = self.blob(field)
        return float(struct.unpack("<f", data)[0]) if len(data) == 4 else 0

    def blobs(self, field: int) -> list[bytes]:
        return [value for value in self._fields.get(field, ()) if isinstance(value, bytes)]

    def blob(self, field: int) -> bytes:
        value = self._fields.get(field, (b"",))[-1]
        return value if isinstance(value, bytes) else b""

    def text(self, field: int) -> str:
        return self.blob(field).decode(errors="replace")

    def at(self, *path: int) -> "Message":
        """A nested message, which is empty if it is absent."""
        message = self
        for field in path:
            message = Message(message.blob(field))
        return message

    def each(self, field: int) -> list["Message"]:
        return [Message(data) for data in self.blobs(field)]


def _varint(data: bytes, position: int) -> tuple[int, int]:
    if position < len(data) and data[position] < 0x80:
        return data[position], position + 1
    value = 0
    for index, byte in enumerate(data[position : position + 10]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, position + index + 1
    raise Undecodable
