"""Splits an mbox, and reads the headers and bodies of mails as mailers save them."""

import email
import email.errors
import email.policy
import email.utils
import re
from collections.abc import Iterator
from email.header import decode_header, make_header
from email.message import Message

# Some mailers quote this line even in an attachment.
COMMIT = re.compile(rb"^>?From [0-9a-f]{40,64} Mon Sep 17 00:00:00 2001 *\r?\n", re.MULTILINE)

# The list's archives do not quote "From " in a body. So a line begins a mail only if it has a
# whole date or a single word, is not that of a commit, and has the headers of a mail below it.
_ENVELOPE = re.compile(
    rb"^From (?![0-9a-f]{40,64} Mon Sep 17 )"
    rb"(?:[^\n]{0,300}(?:\d:\d\d[^\n]{0,20} \d{4}|\d{4} \d\d:\d\d)[^\n]{0,40}|\S{0,300}[ \r]{0,3})"
    rb"\n(?=[\w-]{1,80}:)",
    re.MULTILINE,
)
_FIRST_ENVELOPE = re.compile(rb"From [^\n]{0,300}\n(?=[\w-]{1,80}:)")
_HEADERS = re.compile(rb"(?:[\w-]+:[^\n]*\n(?:[ \t][^\n]*\n)*)+")
_MAIL_HEADER = re.compile(rb"^(from|subject|content-type|message-id):", re.I | re.MULTILINE)
_BOUNDARY = re.compile(rb'(?i)\bboundary=(?:"([^"\n]+)"|([^\s;"]+))')
_LONGEST_HEAD = 1 << 18


def is_mail(data: bytes, start: int = 0) -> bool:
    """Whether the headers of a mail begin here."""
    return _MAIL_HEADER.search(_head(data, start)) is not None


def has_parts(data: bytes) -> bool:
    """Whether a mail can have attachments."""
    return re.search(rb"(?im)^content-type:\s*multipart/", data) is not None


def is_mbox(data: bytes) -> bool:
    """Whether the data are mails, each below a "From " line."""
    return _FIRST_ENVELOPE.match(data) is not None and not COMMIT.match(data)


def split(data: bytes) -> Iterator[bytes]:
    """The mails of an mbox."""
    start = data.index(b"\n") + 1
    while start:
        # Nothing among the parts of a mail ends it, not even a whole mail that was pasted there.
        found = _BOUNDARY.search(_head(data, start))
        closed = data.find(b"\n--%b--" % (found[1] or found[2]), start) if found else start
        envelopes = _ENVELOPE.finditer(data, max(start, closed))
        following = next((line for line in envelopes if is_mail(data, line.end())), None)
        raw = data[start : following.start() if following else None]
        yield re.sub(rb"(?m)^>(>*From )", rb"\1", raw)
        start = following.end() if following else 0


def parse(data: bytes) -> Message | None:
    """None if the mail is malformed, or nested too deep."""
    # compat32 takes any header as it is, where the newer policies raise on malformed ones.
    try:
        return email.message_from_bytes(data, policy=email.policy.compat32)
    except (RecursionError, ValueError, TypeError, LookupError):
        return None


def is_cut(message: Message) -> bool:
    """Whether a mail's parts do not come to their end."""
    cuts = email.errors.CloseBoundaryNotFoundDefect, email.errors.StartBoundaryNotFoundDefect
    return any(isinstance(defect, cuts) for defect in message.defects)


def content(part: Message) -> bytes:
    """A part as its sender wrote it."""
    # The library does not know an encoding that has a space after it.
    if encoding := header(part, "Content-Transfer-Encoding"):
        part.replace_header("Content-Transfer-Encoding", encoding)
    payload = part.get_payload(decode=True)
    if not isinstance(payload, bytes):
        return b""
    if _parameter(part, "format") == "flowed" and not file_name(part):
        return _unflowed(payload, _parameter(part, "delsp") == "yes")
    return payload


def header(message: Message, name: str) -> str:
    """A header's text, with encoded words decoded."""
    values = (value for key, value in message.raw_items() if key.lower() == name.lower())
    return _words(str(next(values, "")))


def file_name(part: Message) -> str:
    """The name of an attachment, or nothing."""
    try:
        return _words(part.get_filename() or "")
    except (ValueError, TypeError, LookupError):
        return "attachment"


def timestamp(date: str) -> float:
    """The time in a Date header, or 0."""
    try:
        return email.utils.parsedate_to_datetime(date).timestamp()
    except (ValueError, TypeError, OverflowError):
        return 0.0


def _head(data: bytes, start: int) -> bytes:
    headers = _HEADERS.match(data, start, start + _LONGEST_HEAD)
    return headers[0] if headers else b""


def _unflowed(body: bytes, delete_space: bool) -> bytes:
    """RFC 3676: a space that begins a line was added, and one that ends a line joins the next."""
    lines = []
    for stuffed in body.replace(b"\r\n", b"\n").split(b"\n"):
        line = stuffed.removeprefix(b" ")
        # A diff's blank line of context is no break, and nor is the line above a signature.
        is_broken = line.endswith(b" ") and line not in (b" ", b"-- ")
        lines.append(line[: len(line) - delete_space] if is_broken else line + b"\n")
    return b"".join(lines).removesuffix(b"\n")


def _parameter(part: Message, name: str) -> str:
    try:
        return str(part.get_param(name, "")).lower()
    except (ValueError, TypeError, LookupError):
        return ""


def _words(raw: str) -> str:
    text = " ".join(raw[:2000].encode(errors="surrogateescape").decode(errors="replace").split())
    try:
        return str(make_header(decode_header(text)))
    except (ValueError, LookupError, email.errors.MessageError):
        return text
