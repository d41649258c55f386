"""Reads commits from the user's git checkout, with commands that write nothing to it."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from pgspec.errors import BadInput
from pgspec.review.choosing import MOST_PATCHES
from pgspec.review.submission import Patch, Submission
from pgspec.source import commits, diffs
from pgspec.source.overlay import Tree
from pgspec.toolchain import git, process
from pgspec.words import printable_lines

# Where the work on a branch may have set out from.
_MAINLINES = ("HEAD", "master", "main", "REL_*_STABLE")
_MOST_CANDIDATES = 200


@dataclass(frozen=True)
class Checkout:
    """The top folder of a work tree."""

    folder: Path

    @classmethod
    def at(cls, folder: Path | None) -> "Checkout | None":
        """None unless the folder is a checkout with a commit."""
        found = cls(folder) if folder and (folder / ".git").exists() else None
        return found if found and found.commit("HEAD") else None

    def commit(self, revision: str) -> str | None:
        """The commit that a name stands for, if any."""
        try:
            named = f"{revision}^{{commit}}"
            return self._git("rev-parse", "--verify", "--quiet", "--end-of-options", named).strip()
        except process.Failed:
            return None

    def submission(self, revisions: str) -> Submission:
        """The commits of a branch or a range, as patches for the commit that they start from."""
        start, dots, end = revisions.replace("...", "..").partition("..")
        names = [start or "HEAD", end or "HEAD"] if dots else [revisions]
        found = list(map(self.commit, names))
        if not all(found):
            raise BadInput(
                f"{printable_lines(revisions)} is neither a file, nor a branch or a range of "
                f"commits in {self.folder}"
            )
        tip = str(found[-1])
        others = [str(found[0])] if dots else self._mainlines(tip)
        listed = self._git("rev-list", "--reverse", "--parents", tip, "--not", *others)
        rows = [row.split() for row in listed.splitlines()]
        if not others or not rows or len(rows) > MOST_PATCHES or len(rows[0]) < 2:
            raise BadInput(
                f"cannot tell which commits of {printable_lines(revisions)} to review, as it has "
                f"{len(rows) if others else 'none'} of its own; name them as FIRST~..LAST"
            )
        if all(len(row) == 2 for row in rows):
            base, spans = rows[0][1], [(parent, commit) for commit, parent in rows]
        else:  # a merge has no diff of its own
            base = self._git("merge-base", tip, *others).strip()
            spans = [(base, tip)]
        patches = [patch for span in spans if (patch := self._patch(*span, revisions)).files]
        if not patches:
            raise BadInput(f"the commits of {printable_lines(revisions)} change no file")
        return Submission(patches, None, [], base)

    def tree(self, working: Tree, commit: str) -> Tree:
        """A commit's files, as changes to the working tree."""
        wanted = commits.blobs(self.folder, commit)
        gone = dict.fromkeys(name for name in working.names() if name not in wanted)
        return working.changed({**gone, **self._texts(commits.differing(working, wanted))})

    def earlier(
        self, working: Tree, changing: Collection[str], needed: Collection[str]
    ) -> Iterator[tuple[str, Tree]]:
        """Back from HEAD, the last commit before each change to the `changing` files.

        With each comes a tree in which only the `needed` files are as they were then.
        """
        options = ["--first-parent", f"--max-count={_MOST_CANDIDATES}", "--format=%P"]
        parents = self._git("log", *options, "HEAD", "--", *changing).splitlines()
        known: dict[str, str] = {}
        for commit in ["HEAD", *(line.split()[0] for line in parents if line)]:
            blobs = commits.blobs(self.folder, commit, needed)
            known |= self._texts({blob: blob for blob in blobs.values() if blob not in known})
            texts = {name: known[blobs[name]] if name in blobs else None for name in needed}
            yield commit, working.changed(texts)

    def _mainlines(self, tip: str) -> list[str]:
        patterns = [
            f"refs/{place}/{name}" for name in _MAINLINES for place in ("heads", "remotes/*")
        ]
        tips = self._git("for-each-ref", "--format=%(objectname)", *patterns).split()
        head = self.commit("HEAD")
        # A checked-out topic that merely shares commits with this one is no mainline.
        candidates = dict.fromkeys(tips or filter(None, [head]))
        return [c for c in candidates if self._git("rev-list", "-1", tip, "--not", c)]

    def _patch(self, parent: str, commit: str, origin: str) -> Patch:
        short, _, subject = self._git("log", "-1", "--format=%h %s", commit).strip().partition(" ")
        name = printable_lines(f"{short} {subject}")
        text = self._git("diff-tree", "--patch", "--find-renames", parent, commit)
        return Patch(
            name, printable_lines(origin), printable_lines(subject), diffs.parse(text, name)
        )

    def _texts(self, blobs: Mapping[str, str]) -> dict[str, str]:
        asked = "".join(f"{blob}\n" for blob in blobs.values()).encode()
        answer = diffs.encode(git.run(self.folder, "cat-file", "--batch", stdin=asked))
        texts, at = {}, 0
        for name in blobs:
            start = answer.index(b"\n", at) + 1
            size = answer[at:start].split()[-1]
            if not size.isdigit():
                raise BadInput(f"{self.folder} lacks an earlier version of {name}; fetch it whole")
            texts[name] = diffs.decode(answer[start : start + int(size)])
            at = start + int(size) + 1
        return texts

    def _git(self, *arguments: str) -> str:
        return git.run(self.folder, "--literal-pathspecs", *arguments)
