"""Takes a file apart, in memory: compression, archives, mails and their attachments."""

import bz2
import codecs
import email
import email.errors
import email.policy
import email.utils
import gzip
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from email.header import decode_header, make_header
from email.message import Message
from typing import IO, Any

from pgspec.errors import BadInput
from pgspec.toolchain import diffs

MOST_BYTES = 64 << 20
MOST_PARTS = 5000
DEEPEST = 8

_COMPRESSIONS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\0": lzma.open,
}
_DAMAGE = (
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
)
# Some mailers quote this line even in an attachment.
_COMMIT = re.compile(rb"^>?From [0-9a-f]{40,64} Mon Sep 17 00:00:00 2001 *\r?\n", re.MULTILINE)
# Neither a commit in an attachment that is not encoded, nor a sentence, which has no time of day,
# must end the mail around it.
_ENVELOPE = re.compile(
    rb"(?:\AFrom |^From (?=[^\n]{0,300}\d:\d\d))(?![0-9a-f]{40,64} Mon Sep 17 )"
    rb"[^\n]{0,300}\n(?=[\w-]{1,80}:)",
    re.MULTILINE,
)
_HEADERS = re.compile(rb"(?:[\w-]+:[^\n]*\n(?:[ \t][^\n]*\n)*)+")
_MAIL_HEADER = re.compile(rb"^(from|subject|content-type|message-id):", re.I | re.MULTILINE)


@dataclass(frozen=True)
class Mail:
    """A message's headers. `position` tells it from the others of the same input."""

    subject: str
    sender: str
    date: str
    message_id: str
    sent: float
    position: int


@dataclass(frozen=True, eq=False)
class Piece:
    """A text that has a diff. `inline` if it is the body of its `mail`."""

    name: str
    origin: str
    text: str
    subject: str = ""
    mail: Mail | None = None
    inline: bool = False


class Unpacker:
    """Counts all that it reads against the limits, over every input."""

    def __init__(self) -> None:
        self._bytes = 0
        self._parts = 0

    def read(self, stream: IO[bytes], name: str) -> bytes:
        data = stream.read(MOST_BYTES - self._bytes + 1)
        self._bytes += len(data)
        if self._bytes > MOST_BYTES:
            raise BadInput(
                f"{name}: the input is over the limit of {MOST_BYTES >> 20} MB, unpacked"
            )
        return data

    def count(self, name: str) -> None:
        self._parts += 1
        if self._parts > MOST_PARTS:
            raise BadInput(f"{name}: the input is over the limit of {MOST_PARTS} files and mails")

    def pieces(self, data: bytes, blank: Piece, depth: int = 0) -> Iterator[Piece]:
        """The diffs in `data`, each with the particulars of `blank`."""
        self.count(blank.origin)
        if depth > DEEPEST:
            raise BadInput(f"{blank.origin}: the input is nested more than {DEEPEST} deep")
        try:
            members = self._members(data, blank)
        except _DAMAGE as error:
            raise BadInput(f"{_title(blank)} cannot be unpacked: {error}") from error
        if members is not None:
            for name, content in members:
                yield from self.pieces(content, replace(blank, name=_base_name(name)), depth + 1)
            return
        data = _without_mark(data)
        if _COMMIT.match(data):
            yield from self._commits(_COMMIT.split(data)[1:], blank, depth)
        elif blank.name.endswith((".patch", ".diff")) and _is_mail(data) and not _has_parts(data):
            yield from self._commits([data], blank, depth)
        elif _ENVELOPE.match(data):
            for raw in _ENVELOPE.split(data)[1:]:
                unquoted = re.sub(rb"(?m)^>(>*From )", rb"\1", raw)
                yield from self._mail(_parsed(unquoted, blank), blank, depth)
        elif _is_mail(data) and not blank.inline:
            yield from self._mail(_parsed(data, blank), blank, depth)
        else:
            yield from _text(data, blank)

    def _members(self, data: bytes, blank: Piece) -> list[tuple[str, bytes]] | None:
        """What a compressed file or an archive holds. Links and devices are passed over."""
        for magic, opened in _COMPRESSIONS.items():
            if data.startswith(magic):
                name = re.sub(r"\.(gz|bz2|xz)$", "", blank.name)
                return [(name, self.read(opened(io.BytesIO(data)), _title(blank)))]
        members = []
        if data.startswith(b"PK\3\4"):
            with zipfile.ZipFile(io.BytesIO(data)) as zipped:
                for item in zipped.infolist():
                    self.count(blank.origin)
                    members.append((item.filename, self.read(zipped.open(item), _title(blank))))
        elif data[257:262] == b"ustar":
            with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as archive:
                for entry in archive:
                    self.count(blank.origin)
                    if entry.isfile() and (stream := archive.extractfile(entry)):
                        members.append((entry.name, self.read(stream, _title(blank))))
        else:
            return None
        return sorted(members, key=lambda member: natural(member[0]))

    def _commits(self, commits: list[bytes], blank: Piece, depth: int) -> Iterator[Piece]:
        """The output of git format-patch, which is not mail that anyone has sent."""
        for number, raw in enumerate(commits, start=1):
            self.count(blank.origin)
            message = _parsed(raw, blank)
            name = blank.name if len(commits) == 1 else f"{blank.name}#{number}"
            piece = replace(blank, name=name, subject=_header(message, "Subject"))
            for part in _leaves(message, blank, depth):
                yield from _text(_payload(part), piece)

    def _mail(self, message: Message, blank: Piece, depth: int) -> Iterator[Piece]:
        self.count(blank.origin)
        subject, sender, date, identity = (
            _header(message, name) for name in ("Subject", "From", "Date", "Message-ID")
        )
        mail = Mail(subject, sender, date, identity, _timestamp(date), self._parts)
        for part in _leaves(message, blank, depth):
            if part.get_content_type() == "text/html":
                continue
            name = _base_name(_file_name(part))
            inline = not name and part.get_content_type() == "text/plain"
            piece = Piece(name or blank.name, blank.origin, "", subject * inline, mail, inline)
            content = _payload(part)
            if inline and _parameter(part, "format") == "flowed":
                content = _unflowed(content, _parameter(part, "delsp") == "yes")
            yield from self.pieces(content, piece, depth + 1)


def natural(name: str) -> list[tuple[int, str]]:
    """A key that sorts 2 before 10."""
    return [(int(n or 0), rest) for n, rest in re.findall(r"([0-9]{0,9})([^0-9]*)", name)]


def _text(data: bytes, blank: Piece) -> Iterator[Piece]:
    text = diffs.decode(data)
    if diffs.is_diff(text):
        yield replace(blank, text=text)


def _title(piece: Piece) -> str:
    return piece.origin if piece.origin.endswith(piece.name) else f"{piece.name} in {piece.origin}"


def _without_mark(data: bytes) -> bytes:
    """Without a byte order mark. PowerShell's redirection writes UTF-16."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", errors="replace").encode()
    return data.removeprefix(codecs.BOM_UTF8)


def _is_mail(data: bytes) -> bool:
    headers = _HEADERS.match(data[: 1 << 18])
    return headers is not None and _MAIL_HEADER.search(headers[0]) is not None


def _has_parts(data: bytes) -> bool:
    return re.search(rb"(?im)^content-type:\s*multipart/", data) is not None


def _parsed(data: bytes, blank: Piece) -> Message:
    # compat32 takes any header as it is, where the newer policies raise on malformed ones.
    try:
        return email.message_from_bytes(data, policy=email.policy.compat32)
    except (RecursionError, ValueError, TypeError, LookupError) as error:
        raise BadInput(f"{_title(blank)} is a malformed mail, or nested too deep") from error


def _leaves(message: Message, blank: Piece, depth: int) -> Iterator[Message]:
    if depth > DEEPEST:
        raise BadInput(f"{blank.origin}: the input is nested more than {DEEPEST} deep")
    parts = message.get_payload()
    if not isinstance(parts, list):
        yield message
        return
    if any(isinstance(d, email.errors.CloseBoundaryNotFoundDefect) for d in message.defects):
        raise BadInput(f"{_title(blank)} has a mail that is cut short")
    for part in parts:
        if isinstance(part, Message):
            yield from _leaves(part, blank, depth + 1)


def _payload(part: Message) -> bytes:
    content = part.get_payload(decode=True)
    return content if isinstance(content, bytes) else b""


def _unflowed(body: bytes, delete_space: bool) -> bytes:
    """RFC 3676: a space that begins a line was added, and one that ends a line joins the next."""
    lines = []
    for stuffed in body.replace(b"\r\n", b"\n").split(b"\n"):
        line = stuffed.removeprefix(b" ")
        # A diff's blank line of context is no break, and nor is the line above a signature.
        is_broken = line.endswith(b" ") and line not in (b" ", b"-- ")
        lines.append(line[: len(line) - delete_space] if is_broken else line + b"\n")
    return b"".join(lines).removesuffix(b"\n")


def _header(message: Message, name: str) -> str:
    values = (value for key, value in message.raw_items() if key.lower() == name.lower())
    return _words(str(next(values, "")))


def _file_name(part: Message) -> str:
    try:
        return _words(part.get_filename() or "")
    except (ValueError, TypeError, LookupError):
        return "attachment"


def _parameter(part: Message, name: str) -> str:
    try:
        return str(part.get_param(name, "")).lower()
    except (ValueError, TypeError, LookupError):
        return ""


def _words(raw: str) -> str:
    """A header's text on one line, with encoded words decoded."""
    text = " ".join(raw[:2000].encode(errors="surrogateescape").decode(errors="replace").split())
    try:
        return " ".join(printable(str(make_header(decode_header(text)))).split())
    except (ValueError, LookupError, email.errors.MessageError):
        return printable(text)


def printable(text: str) -> str:
    """Text from a patch or mail, fit for a terminal, a header and JSON."""
    return "".join(c if c.isprintable() or c in "\n\t" else "?" for c in text)


def _base_name(name: str) -> str:
    return " ".join(printable(re.split(r"[/\\]", name)[-1]).split())[:200]


def _timestamp(date: str) -> float:
    try:
        return email.utils.parsedate_to_datetime(date).timestamp()
    except (ValueError, TypeError, OverflowError):
        return 0.0
