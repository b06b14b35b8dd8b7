"""The upgrade to SPDY/3.1 and its framing, as much as a server needs for Kubernetes' clients.

Those clients use no flow control, so SETTINGS and WINDOW_UPDATE are ignored.
"""

import struct
import zlib
from collections.abc import AsyncIterator, Iterator
from typing import NamedTuple, cast

from aiohttp.web_request import BaseRequest
from aiohttp.web_response import StreamResponse

from minikube_py.api.meta.errors import BadRequest
from minikube_py.apiserver.transports.rest.connections import Connection

NAME = "SPDY/3.1"

_CONTROL = 0x8003  # The control bit and the version.
_SYN_STREAM, _SYN_REPLY, _RST_STREAM, _PING, _HEADERS = 1, 2, 3, 6, 8
_FIN = 1
_REFUSED_STREAM = 3
_HEAD_BYTES = 8
_MOST_HEADER_BYTES = 64 * 1024

# The zlib dictionary for headers, from section 2.6.10.1 of the specification: words with their lengths, then text.
_WORDS = (
    b"options,head,post,put,delete,trace,accept,accept-charset,accept-encoding,accept-language,accept-ranges,age,allow,"
    b"authorization,cache-control,connection,content-base,content-encoding,content-language,content-length,"
    b"content-location,content-md5,content-range,content-type,date,etag,expect,expires,from,host,if-match,"
    b"if-modified-since,if-none-match,if-range,if-unmodified-since,last-modified,location,max-forwards,pragma,"
    b"proxy-authenticate,proxy-authorization,range,referer,retry-after,server,te,trailer,transfer-encoding,upgrade,"
    b"user-agent,vary,via,warning,www-authenticate,method,get,status,200 OK,version,HTTP/1.1,url,public,set-cookie,"
    b"keep-alive,origin"
)
DICTIONARY = b"".join(len(word).to_bytes(4) + word for word in _WORDS.split(b",")) + (
    b"100101201202205206300302303304305306307402405406407408409410411412413414415416417502504505"
    b"203 Non-Authoritative Information204 No Content301 Moved Permanently400 Bad Request401 Unauthorized403 Forbidden"
    b"404 Not Found500 Internal Server Error501 Not Implemented503 Service Unavailable"
    b"Jan Feb Mar Apr May Jun Jul Aug Sept Oct Nov Dec 00:00:00 Mon, Tue, Wed, Thu, Fri, Sat, Sun, GMT"
    b"chunked,text/html,image/png,image/jpg,image/gif,application/xml,application/xhtml+xml,text/plain,text/javascript,"
    b"publicprivatemax-age=gzip,deflate,sdchcharset=utf-8charset=iso-8859-1,utf-,*,enq=0."
)


def is_offered(http: BaseRequest) -> bool:
    return http.headers.get("upgrade", "").upper() == NAME


def take_over(http: BaseRequest, protocol: str) -> tuple[StreamResponse, AsyncIterator[bytes]]:
    """The 101, and what the client sends after it. Raises `BadRequest` if the client does not speak the protocol."""
    if protocol not in ",".join(http.headers.getall("x-stream-protocol-version", ())):
        raise BadRequest(f"unable to upgrade: X-Stream-Protocol-Version must offer {protocol}")
    headers = {"Connection": "Upgrade", "Upgrade": NAME, "X-Stream-Protocol-Version": protocol}
    reply = StreamResponse(status=101, headers=headers)
    reply.force_close()
    return reply, cast(Connection, http.protocol).take_over()


class ProtocolError(Exception):
    """The client sent something that is not SPDY/3."""


class Opened(NamedTuple):
    stream: int
    headers: dict[str, str]


class Data(NamedTuple):
    stream: int
    data: bytes
    is_last: bool


class Reset(NamedTuple):
    stream: int


class Ping(NamedTuple):
    frame: bytes  # The reply is the same frame.


Event = Opened | Data | Reset | Ping


class Framer:
    """One connection's codec. Headers are compressed across frames, so replies must be sent in the order made."""

    def __init__(self) -> None:
        self._unread = bytearray()
        self._inflater = zlib.decompressobj(zdict=DICTIONARY)
        self._deflater = zlib.compressobj(zdict=DICTIONARY)

    def receive(self, data: bytes) -> Iterator[Event]:
        """The events in the frames that these bytes complete."""
        unread = self._unread
        unread += data
        while len(unread) >= _HEAD_BYTES and len(unread) >= (size := _HEAD_BYTES + int.from_bytes(unread[5:8])):
            frame = bytes(unread[:size])
            del unread[:size]
            try:
                yield from self._events(frame)
            except (struct.error, zlib.error) as error:
                raise ProtocolError(error) from None

    def accept(self, stream: int) -> bytes:
        no_headers = self._deflater.compress(bytes(4)) + self._deflater.flush(zlib.Z_SYNC_FLUSH)
        return _control(_SYN_REPLY, stream.to_bytes(4) + no_headers)

    def _events(self, frame: bytes) -> Iterator[Event]:
        version, kind, flags = struct.unpack_from(">HHB", frame)
        body, is_last = frame[_HEAD_BYTES:], bool(flags & _FIN)
        if version < 0x8000:
            yield Data(int.from_bytes(frame[:4]), body, is_last)
            return
        if version != _CONTROL:
            raise ProtocolError("unknown version")
        stream = int.from_bytes(body[:4]) & 0x7FFFFFFF
        if kind == _SYN_STREAM:
            yield Opened(stream, self._headers(body[10:]))
        elif kind == _HEADERS:
            self._headers(body[4:])  # Only to keep the compression in step.
        elif kind == _RST_STREAM:
            yield Reset(stream)
        elif kind == _PING:
            yield Ping(frame)
        if is_last and kind in (_SYN_STREAM, _HEADERS):
            yield Data(stream, b"", is_last)

    def _headers(self, compressed: bytes) -> dict[str, str]:
        block = self._inflater.decompress(compressed, _MOST_HEADER_BYTES)
        if self._inflater.unconsumed_tail or self._inflater.eof:
            raise ProtocolError("the headers are too large, or end their compression")
        texts, at = [], 4
        for _ in range(2 * struct.unpack_from(">I", block)[0]):
            [size] = struct.unpack_from(">I", block, at)
            texts.append(block[at + 4 : (at := at + 4 + size)].decode("latin-1"))
        return {name.lower(): value for name, value in zip(texts[::2], texts[1::2], strict=True)}


def data(stream: int, payload: bytes, *, is_last: bool = False) -> bytes:
    return struct.pack(">IB", stream, _FIN if is_last else 0) + len(payload).to_bytes(3) + payload


def refusal(stream: int) -> bytes:
    return _control(_RST_STREAM, struct.pack(">II", stream, _REFUSED_STREAM))


def _control(kind: int, body: bytes) -> bytes:
    return struct.pack(">HHI", _CONTROL, kind, len(body)) + body
