"""Patches as they arrive: files, folders, archives, mails and whole threads."""

import bz2
import gzip
import io
import lzma
import random
import re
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


def mail(*attachments, body="Hello", subject="Speed", day=1, encoding="base64", by="Ann"):
    message = EmailMessage()
    message["From"] = f"{by} <{by.lower()}@example.org>"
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
        link = tarfile.TarInfo("link")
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
    def run(*files, as_folder=False, pick=None):
        named = [file if isinstance(file, tuple) else ("input", file) for file in files]
        for name, data in named:
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else bytes(data))
        paths = [tmp_path] if as_folder else [tmp_path / name for name, _ in named]
        return submission.read([str(path) for path in paths], pick=pick)

    return run


def words(submitted):
    for found in submitted.patches:
        assert found.files[0].hunks[0].side("-") == ["\tint a = 1;\n", "old\n"]
    return [found.files[0].hunks[0].lines[-1][1:-1] for found in submitted.patches]


SERIES = {"v2-0002-b.patch": commit("two"), "../../v2-0001-a.patch": commit("one")}
BOTH = commit("one") + commit("two")
FORMS = {
    "commits": BOTH,
    "coloured": re.sub(r"(?m)^([-+@].+[^ \n])$", "\x1b[1;32m\\1\x1b[m", BOTH),
    "blank line above": "\n" + BOTH,
    "blank line above a mail": b"\r\n" + bytes(mail(*SERIES.items())),
    "blank line above an mbox": b"\n" + mbox(mail(*SERIES.items())),
    "zip from a Mac": zipped({**SERIES, "__MACOSX/._v2-0001-a.patch": "\0\5"}),
    "spaces at the ends of lines": bytes(mail(*SERIES.items())).replace(b"64\n", b"64 \n"),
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
        mail(body=patch("idea"), subject="Re: [PATCH v2 1/2] a", day=4, by="Bob"),
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_series_in_each_form(read, form):
    assert words(read(FORMS[form])) == ["one", "two"]


def test_of_a_thread_the_latest_version_counts(read):
    found = read(
        mbox(
            mail(("v10-0001-a.patch", patch("new")), ("bench.txt", patch("aside")), day=5),
            mail(("v9-0001-a.patch", patch("old")), ("v9-0002-b.patch", patch("new")), day=2),
            mail(body="Why not:\n\n" + patch("idea"), subject="Re: Speed", day=6, by="Bob"),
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
    names = ["v2-0003-c", "v1-0001-a", "v2-0002-b", "v1-0002-z", "v2-0001-a"]
    files = [(f"{name}.patch", patch(name)) for name in names]
    found = read(*files, ("v2-0000-cover-letter.patch", "Hello"), as_folder=as_folder)
    assert words(found) == ["v2-0001-a", "v2-0002-b", "v2-0003-c"]


def test_unrelated_files_keep_their_order(read):
    files = [(f"{name}.patch", patch(name)) for name in ("v3-0001-z", "v1-0001-fix", "a")]
    assert words(read(*files)) == ["v3-0001-z", "v1-0001-fix", "a"]


def nested(depth):
    return gzip.compress(nested(depth - 1)) if depth else patch("x").encode()


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (b"", "holds no patch"),
        (bytes(mail()), "holds no patch"),
        (bytes(range(256)), "holds no patch"),
        (FORMS["gzip"][:-20], "cannot be unpacked"),
        (tar(SERIES)[:1600], "cannot be unpacked"),
        (patch("x").replace("\n", " "), "line breaks were lost"),
        ("diff --git a/x.c b/x.c " + patch("x").replace("\n", ""), "line breaks were lost"),
        (bytes(mail(body=patch("x").replace("\n", " "))), "line breaks were lost"),
        (FORMS["base64"].replace(b"\n", b" ") + b"\n", "line breaks were lost"),
        (patch("x").replace("\n ", "\n\xa0"), "no-break spaces"),
        (re.sub("(?m)^", "    ", patch("x")), "indented"),
        (bytes(mail(body=re.sub("(?m)^", "> ", patch("x")))), "quoted with >"),
        ("Subject: x\nContent-Type: text/html\n\n" + patch("x").replace("\n", "<br>"), "HTML"),
        (patch("x").replace("\n", "\r"), "carriage return alone"),
        (FORMS["base64"].replace(b"\nDate", b"\nwrapped\nDate"), "headers above that are damaged"),
        ("2c2\n< old\n---\n> new\n", "diff -u"),
        (commit("x").partition("---")[0], "ends before its diff"),
        (FORMS["base64"][:-200], "cut short"),
        (nested(unpack.DEEPEST + 1), "nested more than"),
        (gzip.compress(bytes(1 << 20)) * 65, "limit of 64 MB"),
        (zipped({str(n): "" for n in range(unpack.MOST_PARTS + 1)}), "limit of 5000 files"),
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


@pytest.mark.parametrize(
    "text",
    [
        "From this thread\nhttps://example.org/1\n",
        "From a run at 9:15 on 3 May 2026\nThroughput: higher\n",
        "From bob Thu Jan  1 12:00:00 2026\nSubject: A pasted mail\n\nHi\n",
    ],
)
def test_a_line_that_begins_with_from_does_not_end_a_mail(read, text):
    first = mail(("v1-a.patch", patch("one")))
    second = mail(("v2-a.patch", patch("two")), body=f"Hello\n\n{text}", day=2)
    assert words(read(mbox(first, second))) == ["two"]


@pytest.mark.parametrize("name", ["saved.eml", "saved.patch"])
@pytest.mark.parametrize(("parameter", "soft_break"), [("", " \n"), ("; delsp=yes", "  \n")])
def test_lines_that_a_flowed_body_has_broken_are_joined(read, name, parameter, soft_break):
    body = patch(f"one{soft_break}line").replace("\n \t", "\n  \t") + "-- \nMe\n"
    head = f"Subject: x\nContent-Type: text/plain; format=flowed{parameter}\n\n"
    assert words(read((name, head + body))) == ["one line"]


def posted(*postings):
    """A thread. Each posting is its sender and the names of its patches, which say their names."""
    return mbox(
        *(
            mail(*((name, patch(name)) for name in names), day=day, by=by)
            for day, (by, *names) in enumerate(map(str.split, postings), start=1)
        )
    )


def filed(names):
    return [(name, patch(name)) for name in names.split()]


def choices(read, *files, **options):
    """What each choice that a refusal lists gives when it is picked."""
    with pytest.raises(BadInput, match="The choices are") as refusal:
        read(*files, **options)
    picks = re.findall(r"--pick (\d+) ", str(refusal.value))
    return [" ".join(words(read(*files, pick=pick, **options))) for pick in picks]


TWO = "v2-0001-a.patch v2-0002-b.patch"


@pytest.mark.parametrize(
    ("postings", "taken"),
    [
        (["Ann v1-0001-a.patch", "Ann v20260125-0001-a.patch"], 1),
        (["Ann v20260125-0001-a.patch", "Ann v2-0001-a.patch"], 1),
        (["Ann v3-0001-a.patch", "Ann a-2026-01-25.diff"], 1),
        (["Ann v1-0001-a.patch", "Ann v2-0001-a.patch.txt", "Bob idea.txt"], 1),
        (["Ann v1-0001-a.patch", "Ann v2-0001-renamed.patch"], 1),
        (["Ann v16-0001-a.patch", "Ann v17-0001-a.patch"], 1),
        (["Ann v1-0001-a.patch", "Bob v2-0001-a.patch"], 1),
        (["Ann v1-0001-a.patch", "Bob v1-0002-fix.patch", f"Ann {TWO}"], 2),
        (["Ann try.patch", "Bob v1-0001-a.patch", "Bob v2-0001-a.patch"], 2),
        (["Bob regression.diffs", "Ann a.patch", "Bob regression.diffs"], 1),
        ([f"Ann {TWO}", "Ann v3-0001-a.patch.no-cfbot", "Bob nocfbot-v4-0001-a.patch"], 0),
    ],
)
def test_a_posting_that_is_certainly_meant(read, postings, taken):
    assert words(read(posted(*postings))) == postings[taken].split()[1:]


@pytest.mark.parametrize(
    ("later", "combined"),
    [
        ("Bob v2-0003-fix.patch", f"{TWO} v2-0003-fix.patch"),
        ("Bob v2-0002-b.diff", "v2-0001-a.patch v2-0002-b.diff"),
        ("Bob 0001-typos.patch", f"{TWO} 0001-typos.patch"),
        ("Bob v3-0001-x.patch v3-0002-y.patch", f"{TWO} v3-0001-x.patch v3-0002-y.patch"),
        ("Ann more.patch", f"{TWO} more.patch"),
        ("Ann v3-0001-fixup.patch v3-0002-fixup-b.patch", None),
        ("Ann v3-0002-b.patch", "v2-0001-a.patch v3-0002-b.patch"),
        ("Ann v3-0001-a.patch", "v3-0001-a.patch v2-0002-b.patch"),
        ("Ann v3-0001-b.patch", "v2-0001-a.patch v3-0001-b.patch"),
        ("Ann v1-0001-a.patch v1-0002-b.patch", None),
        ("Ann 0001-a-v17.patch 0002-b-v17.patch", None),
        ("Ann v3-0001-a-REL_17_STABLE.patch v3-0002-b-REL_17_STABLE.patch", None),
        ("Ann v3-0001-x.txt v3-0002-y.txt", None),
    ],
)
def test_a_posting_that_may_not_replace_the_series(read, later, combined):
    offered = choices(read, posted(f"Ann {TWO}", later))
    assert {later.partition(" ")[2], TWO} <= set(offered)
    assert combined is None or combined in offered


def test_the_authors_diff_in_a_reply_may_be_a_new_version(read):
    reply = mail(body=patch("again"), subject="Re: Speed", day=2)
    assert choices(read, posted("Ann a.patch") + mbox(reply))[:2] == ["again", "a.patch"]


def test_a_patch_is_known_by_its_changes_under_another_name(read):
    rebased = mail(("rebased.diff", patch("a.patch").replace("-1,2 +1,2", "-5,2 +5,2")), by="Bob")
    assert read(posted("Ann a.patch") + mbox(rebased)).patches[0].name == "rebased.diff"


def test_a_shorter_series_that_gives_its_length_is_whole(read):
    shorter = mail(("v3-0001-a.patch", commit("one", "PATCH v3 1/1")), day=2)
    assert words(read(posted(f"Ann {TWO}") + mbox(shorter))) == ["one"]


def test_the_author_may_send_a_version_in_several_mails_and_a_part_again(read):
    thread = posted("Ann v2-0001-a.patch", "Ann v2-0002-b.patch", "Ann v2-0002-b.diff")
    assert words(read(thread)) == ["v2-0001-a.patch", "v2-0002-b.diff"]


@pytest.mark.parametrize("pick", ["2", "v1", "<1@example.org>", "1@example.org"])
def test_an_older_posting_can_be_picked(read, pick):
    assert words(read(posted("Ann v1-a.patch", "Ann v2-a.patch"), pick=pick)) == ["v1-a.patch"]


@pytest.mark.parametrize("pick", ["0", "3", "v9", ""])
def test_a_pick_that_is_no_choice_lists_them(read, pick):
    with pytest.raises(BadInput, match=r"(?s)not one of the choices.*--pick 2  v1-a.patch \(Ann"):
        read(posted("Ann v1-a.patch", "Ann v2-a.patch"), pick=pick)


@pytest.mark.parametrize("as_folder", [False, True])
@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ("v20260120-0001-a.patch", "v20260125-0001-a.patch"),
        ("20251231-0001-a.patch", "20260102-0001-a.patch"),
        ("a-2025-12-31.diff", "a-2026-01-02.diff"),
        ("v2-0001-a.patch", "v2.1-0001-a.patch"),
        ("v2a-0001-a.patch", "v2b-0001-a.patch"),
        ("v9-0001-a.patch", "v10-0001-a.patch"),
        ("v16-0001-a.patch", "v17-0001-a.patch"),
        ("0001-a.patch 0002-draft.patch", TWO),
    ],
)
def test_of_files_the_later_version_counts(read, as_folder, older, newer):
    assert words(read(*filed(f"{newer} {older}"), as_folder=as_folder)) == newer.split()


@pytest.mark.parametrize(
    ("names", "taken"),
    [
        ("v1/0001-a.patch v2/0001-a.patch", "v2/0001-a.patch"),
        ("0001-a.patch 0002-b.patch.no-cfbot nocfbot-c.patch x.c.rej", "0001-a.patch"),
        ("0001-a.patch 0001-test.patch", "0001-a.patch 0001-test.patch"),
        ("0001-Drop-PG12.patch 0002-Rename-master.patch", None),
    ],
)
def test_what_a_folder_certainly_means(read, names, taken):
    assert words(read(*filed(names), as_folder=True)) == (taken or names).split()


@pytest.mark.parametrize("form", ["files", "folder", "mail"])
@pytest.mark.parametrize(
    ("one", "other"),
    [
        (TWO, "v3-0002-b.patch"),
        (TWO, "v3-0001-a.patch"),
        ("v3-0001-a.patch", "a-v17.patch"),
        ("a-v16.patch", "a-v17.patch"),
        ("v3-0001-a.patch", "v3-0001-a-v17.patch"),
        ("v3-master-0001-a.patch v3-master-0002-b.patch", "v3-PG17-0001-a.patch"),
    ],
)
def test_files_that_leave_a_choice(read, form, one, other):
    files = filed(f"{one} {other}")
    offered = choices(
        read, *([mail(*files)] if form == "mail" else files), as_folder=form == "folder"
    )
    assert {one, other} <= set(offered)


def test_two_downloads_of_one_name_leave_a_choice(read):
    files = ("0001-a.patch", patch("first")), ("0001-a (1).patch", patch("second"))
    assert set(choices(read, *files, as_folder=True)[:2]) == {"first", "second"}


def test_a_part_that_is_attached_as_text_is_not_dropped(read):
    first, second = "0001-a.patch", "0002-b.patch"
    assert words(read(posted(f"Ann {first}.txt {second}"))) == [f"{first}.txt", second]
    assert choices(read, posted(f"Ann {first} {second}.txt")) == [first, f"{first} {second}.txt"]


@pytest.mark.parametrize(
    ("files", "hole"),
    [
        (filed("0001-a.patch 0003-c.patch"), "2"),
        (filed("v4-0003-c.patch"), "1, 2"),
        ([zipped(dict(filed("01-a.diff 03-c.diff")))], "2"),
        ([commit("one", "PATCH 1/3") + commit("three", "PATCH 3/3")], "2"),
        ([("0001-a.patch", commit("one", "PATCH v2 1/2"))], "2"),
        ([commit("a", "PATCH 1/2") + commit("b", "PATCH 2/2") + commit("c", "PATCH 1/3")], "2, 3"),
        ([mbox(mail(body=patch("two"), subject="[RFC PATCH 2/2] b"))], "1"),
    ],
)
def test_a_series_with_a_hole_is_read_only_if_it_is_picked(read, files, hole):
    with pytest.raises(BadInput, match=f"lacks part {hole}, and has only"):
        read(*files)
    assert f"picked without part {hole}." in read(*files, pick="1").notes[-1]


def test_an_empty_commit_is_no_hole(read):
    empty = f"{COMMIT}Subject: [PATCH 1/2] Nothing\n\n-- \n2.39.5\n\n"
    assert words(read(empty + commit("two", "PATCH 2/2"))) == ["two"]


@pytest.mark.parametrize("form", ["folder", "zip", "mail"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("0002-b.patch", b""),
        ("0002-b.patch", commit("two").partition("---")[0].encode()),
        ("b.diff", patch("two").replace("\n", " ").encode()),
        ("b.diff", patch("two").encode("utf-16-le")),
        ("b.patch", b"<html>Please log in</html>"),
        ("b.patch.gz", FORMS["gzip"][:-20]),
        ("b.patch.zst", b"\x28\xb5\x2f\xfd..."),
    ],
    ids=["empty", "cut", "one line", "utf-16", "html", "cut gzip", "zstd"],
)
def test_an_unreadable_part_is_named(read, form, name, content):
    parts = [("0001-a.patch", patch("one")), (name, content)]
    files = {"folder": parts, "zip": [zipped(dict(parts))], "mail": [mail(*parts)]}[form]
    with pytest.raises(BadInput, match=f"{name.removesuffix('.gz')}.* (holds no|cannot be)"):
        read(*files, as_folder=form == "folder")
    assert choices(read, *files, as_folder=form == "folder") == ["one"]


def test_a_link_that_leads_nowhere_is_an_unreadable_part(read, tmp_path):
    (tmp_path / "b.patch").symlink_to("absent")
    with pytest.raises(BadInput, match=r"b\.patch is a link"):
        read(("a.patch", patch("one")), as_folder=True)


def test_only_the_posting_that_counts_must_be_readable(read):
    good, bad = patch("good"), patch("bad").replace("\n", " ")
    thread = mbox(mail(("v1-a.patch", bad)), mail(("v2-a.patch", good), day=2))
    assert words(read(thread)) == ["good"]
    with pytest.raises(BadInput, match=r"v3-a\.patch in .* line breaks were lost"):
        read(thread + mbox(mail(("v3-a.patch", bad), day=3)))


STAT = " x.c | 2 +-\n .../deep/y.c | 4 ++--\n 2 files changed, 3 insertions(+), 3 deletions(-)\n\n"
SECOND_FILE = patch("two").replace("x.c", "src/deep/y.c")
LAST_HUNK = "@@ -9 +9 @@\n-a\n+b\n"


@pytest.mark.parametrize(
    ("rest", "complaint"),
    [("", r"has 2 files, but it has 1 and lacks .../deep/y.c"), (SECOND_FILE, r"\+3 -3 .* \+2 -2")],
)
def test_a_patch_must_have_all_that_its_diffstat_announces(read, rest, complaint):
    assert len(read(STAT + patch("one") + SECOND_FILE + LAST_HUNK).patches[0].files) == 2
    with pytest.raises(BadInput, match=complaint):
        read(STAT + patch("one") + rest)


def test_a_diffstat_in_prose_is_not_the_patchs(read):
    assert words(read(f"All of it will be:\n{STAT}Here is a start.\n{patch('one')}")) == ["one"]


def test_files_that_diff_only_mentions_are_named_as_missing(read):
    mentions = "Only in new/src: y.c\nBinary files old/z.png and new/z.png differ\n"
    (note,) = read("Only in recovery: nothing is done.\n" + mentions + patch("one")).notes
    assert note == (
        "Missing from the patch input: new/src/y.c (only in one tree), new/z.png (binary)."
    )
