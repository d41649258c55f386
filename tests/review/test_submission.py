"""Patches as they arrive: files, folders, archives, mails and whole threads."""

import bz2
import gzip
import io
import lzma
import random
import tarfile
import zipfile
from email.message import EmailMessage

import pytest

from pgspec.errors import BadInput
from pgspec.review import submission, unpack

COMMIT = f"From {'1' * 40} Mon Sep 17 00:00:00 2001\n"


def patch(word):
    return f"--- a/x.c\n+++ b/x.c\n@@ -1,2 +1,2 @@\n \tint a = 1;\n-old\n+{word}\n"


def commit(word, tag="PATCH"):
    return f"{COMMIT}Subject: [{tag}] Say {word}\n\nFrom now on, so.\n---\n{patch(word)}-- \n2.39\n"


def mail(*attachments, body="Hello", subject="Speed", day=1, encoding="base64"):
    message = EmailMessage()
    message["Subject"], message["Message-ID"] = subject, f"<{day}@example.org>"
    message["Date"] = f"{day} Jan 2026 12:00:00 +0000"
    message.set_content(body, cte="quoted-printable")
    for name, content in attachments:
        if isinstance(content, str):
            message.add_attachment(content, subtype="x-patch", filename=name, cte=encoding)
        elif isinstance(content, bytes):
            message.add_attachment(content, "application", "octet-stream", filename=name)
        else:
            message.add_attachment(content)
    return message


def mbox(*mails):
    return b"".join(b"From hackers Thu Jan  1 12:00:00 2026\n" + bytes(m) + b"\n" for m in mails)


def tar(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        link = tarfile.TarInfo("link.patch")
        link.type, link.linkname = tarfile.SYMTYPE, "elsewhere"
        archive.addfile(link)
        for name, text in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return buffer.getvalue()


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


@pytest.fixture
def read(tmp_path):
    def run(*files, as_folder=False):
        named = [file if isinstance(file, tuple) else ("input", file) for file in files]
        for name, data in named:
            (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else bytes(data))
        paths = [tmp_path] if as_folder else [tmp_path / name for name, _ in named]
        return submission.read([str(path) for path in paths])

    return run


def words(submitted):
    for found in submitted.patches:
        assert found.files[0].hunks[0].side("-") == ["\tint a = 1;\n", "old\n"]
    return [found.files[0].hunks[0].lines[-1][1:-1] for found in submitted.patches]


SERIES = {"v2-0002-b.patch": commit("two"), "../../v2-0001-a.patch": commit("one")}
BOTH = commit("one") + commit("two")
FORMS = {
    "commits": BOTH,
    "crlf": BOTH.replace("\n", "\r\n"),
    "bom": BOTH.encode("utf-8-sig"),
    "utf-16": BOTH.replace("\n", "\r\n").encode("utf-16"),
    "gzip": gzip.compress(BOTH.encode(), mtime=0),
    "bzip2": bz2.compress(BOTH.encode()),
    "xz": lzma.compress(BOTH.encode()),
    "zip": zipped(SERIES),
    "tar.gz": gzip.compress(tar(SERIES), mtime=0),
    "base64": bytes(mail(*SERIES.items())),
    "quoted-printable": bytes(mail(*SERIES.items(), encoding="quoted-printable")),
    "crlf mail": bytes(mail(*SERIES.items(), encoding="7bit")).replace(b"\n", b"\r\n"),
    "unencoded in mbox": mbox(mail(*SERIES.items(), encoding="7bit")),
    "archive in mail": bytes(mail(("all.tgz", gzip.compress(tar(SERIES), mtime=0)))),
    "headers alone": bytes(mail(*((name, text[len(COMMIT) :]) for name, text in SERIES.items()))),
    "forwarded": bytes(mail(("", mail(*SERIES.items())))),
    "nocfbot": bytes(mail(("0002-b.txt", patch("two")), ("nocfbot-0001-a.patch", patch("one")))),
    "send-email": mbox(
        mail(body=patch("two"), subject="[PATCH v2 2/2] b", day=3),
        mail(body=patch("stale"), subject="[PATCH 1/1] a", day=1),
        mail(body="Cover", subject="[PATCH v2 0/2] Both", day=2),
        mail(body=patch("one"), subject="[PATCH v2 1/2] a", day=3),
        mail(body=patch("idea"), subject="Re: [PATCH v2 1/2] a", day=4),
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_series_in_each_form(read, form):
    assert words(read(FORMS[form])) == ["one", "two"]


def test_of_a_thread_the_latest_version_counts(read):
    found = read(
        mbox(
            mail(("v10-0001-a.patch", patch("new")), ("bench.txt", patch("aside")), day=5),
            mail(("v9-0001-a.patch", patch("old")), ("v9-0002-b.patch", patch("dropped")), day=2),
            mail(body="Why not:\n\n" + patch("idea"), subject="Re: Speed", day=6),
            mail(body="> " + patch("quoted").replace("\n", "\n> "), subject="Re: Speed", day=7),
            mail(("nocfbot-v11-0001-a.patch", patch("backport")), day=8),
        )
    )
    assert words(found) == ["new"]
    assert (found.thread.subject, found.thread.message_id) == ("Speed", "<5@example.org>")
    assert all(name in " ".join(found.notes) for name in ("v9-0002-b.patch", "bench.txt", "v11"))


def test_without_versions_the_latest_mail_counts(read):
    mails = [mail(("a.diff", patch(word)), day=day) for word, day in (("late", 9), ("early", 2))]
    assert words(read(mbox(*mails))) == ["late"]


def test_an_inline_patch_with_a_flowed_body(read):
    stuffed = patch("one").replace("\n ", "\n  ")
    assert words(read(f"Subject: x\nContent-Type: text/plain; format=flowed\n\n{stuffed}")) == [
        "one"
    ]


@pytest.mark.parametrize("as_folder", [False, True])
def test_files_go_by_version_and_number(read, as_folder):
    names = ["v2-0010-c", "v1-0001-a", "v2-0002-b", "v1-0002-z", "v2-0001-a"]
    files = [(f"{name}.patch", patch(name)) for name in names]
    found = read(*files, ("v2-0000-cover-letter.patch", "Hello"), as_folder=as_folder)
    assert words(found) == ["v2-0001-a", "v2-0002-b", "v2-0010-c"]


def test_unrelated_files_keep_their_order(read):
    files = [(f"{name}.patch", patch(name)) for name in ("v3-0001-z", "v1-0001-fix", "a")]
    assert words(read(*files)) == ["v3-0001-z", "v1-0001-fix", "a"]


def test_a_missing_part_of_a_series_is_noted(read):
    assert "3 patches, and only 1" in read(commit("two", "PATCH v1 2/3")).notes[0]


def nested(depth):
    return gzip.compress(nested(depth - 1)) if depth else patch("x").encode()


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (b"", "holds no patch"),
        (bytes(mail()), "holds no patch"),
        (bytes(range(256)), "holds no patch"),
        (FORMS["gzip"][:-20], "cannot be unpacked"),
        (FORMS["base64"][:-200], "cut short"),
        (nested(unpack.DEEPEST + 1), "nested more than"),
        (gzip.compress(bytes(1 << 20)) * 65, "limit of 64 MB"),
        (zipped({str(n): "" for n in range(unpack.MOST_PARTS)}), "limit of 5000 files"),
        ("".join(commit(n) for n in range(201)), "limit of 200"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_bad_input_is_named(read, data, complaint):
    with pytest.raises(BadInput, match=complaint):
        read(data)


def test_a_missing_file_is_bad_input(tmp_path):
    with pytest.raises(BadInput, match=r"cannot read .*absent"):
        submission.read([str(tmp_path / "absent")])


SPLINTERS = [
    b"\n",
    b"\r",
    b"\0",
    b"\xff\xfe",
    b"\x1b[2J",
    b"=?utf-8?b?/w==?=",
    b"=?nonsense?q?=E9?=",
    b"; filename*=x''%FF",
    b"; filename*0=a; filename*=b",
    b"\nContent-Type: multipart/mixed\n",
    b"\nContent-Type: message/rfc822\n",
    b"\nContent-Transfer-Encoding: x-uuencode\n",
    b"\nDate: 99 Foo 99999999999999 99:99 +9999\n",
    b"\nFrom x\nSubject: [PATCH v99999 0/0]\n",
    b"\n@@ -0,0 +99999999999 @@\n",
    b"\n***************\n*** 1,0 ****\n",
]


@pytest.mark.parametrize("form", FORMS)
def test_damaged_input_is_read_or_refused(read, form):
    whole = FORMS[form].encode() if isinstance(FORMS[form], str) else FORMS[form]
    chance = random.Random(form)
    refused = 0
    for _ in range(100):
        data = bytearray(whole)
        for _ in range(chance.randint(1, 4)):
            at, start = chance.randrange(len(data) + 1), chance.randrange(len(whole))
            splinter = [chance.choice(SPLINTERS), chance.randbytes(1), whole[start : start + 60]]
            data[at : at + chance.choice([0, 1, 1, 30])] = chance.choice(splinter)
        try:
            found = read(data)
        except BadInput:
            refused += 1
            continue
        texts = [found.thread.subject if found.thread else "", *found.notes]
        texts += [text for p in found.patches for text in (p.name, p.subject)]
        assert found.patches
        assert "".join(texts).isprintable()
    assert refused


def test_a_version_in_a_title_is_not_the_patchs(read):
    names = ["0001-Prepare", "0002-Drop-the-v2-protocol", "0003-Speak-v3-only", "0004-Add-API-v2"]
    found = read(*((f"{name}.patch", patch(name)) for name in names), as_folder=True)
    assert words(found) == names


def test_a_version_may_begin_or_end_a_title(read):
    names = ["0001-a-v1", "0001-a-v2", "0002-v1-b", "0002-v2-b"]
    found = read(*((f"{name}.patch", patch(name)) for name in names), as_folder=True)
    assert words(found) == ["0001-a-v2", "0002-v2-b"]


@pytest.mark.parametrize("as_folder", [False, True])
def test_the_interdiff_of_a_cover_letter_is_not_applied(read, as_folder):
    cover = ("v2-0000-cover-letter.patch", commit("interdiff", "PATCH v2 0/1"))
    found = read(cover, ("v2-0001-a.patch", commit("one", "PATCH v2 1/1")), as_folder=as_folder)
    assert words(found) == ["one"]
    assert "cover letter v2-0000" in found.notes[0]


def test_an_attached_commit_whose_from_line_was_quoted_keeps_its_subject(read):
    found = read(mail(("a.patch", ">" + commit("one") + ">" + commit("two"))))
    assert [each.subject for each in found.patches] == ["Say one", "Say two"]


def test_a_sentence_that_begins_with_from_does_not_end_a_mail(read):
    posting = mail(("a.patch", patch("one")), body="From this thread\nhttps://example.org/1\n")
    assert words(read(mbox(posting))) == ["one"]


@pytest.mark.parametrize(("parameter", "soft_break"), [("", " \n"), ("; delsp=yes", "  \n")])
def test_lines_that_a_flowed_body_has_broken_are_joined(read, parameter, soft_break):
    body = patch(f"one{soft_break}line").replace("\n \t", "\n  \t") + "-- \nMe\n"
    head = f"Subject: x\nContent-Type: text/plain; format=flowed{parameter}\n\n"
    assert words(read(head + body)) == ["one line"]
