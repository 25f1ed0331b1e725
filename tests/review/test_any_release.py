"""Comparing and review need a release with members, and no ZIP."""

import hashlib

from tests.review.pairs import program, rows
from wheelguard.compare.releases import compare_releases
from wheelguard.compare.review import build_review
from wheelguard.model.policy import Limits
from wheelguard.model.release import Member, Metadata, ReleaseFacts, Requirement, TooLargeError


class InMemoryRelease:
    def __init__(self, version, files, requires=()):
        self._files = {path: text.encode() for path, text in files.items()}
        members = tuple(
            Member(path, path, path, len(data), hashlib.sha256(data).hexdigest(), "python", 0o644)
            for path, data in self._files.items()
        )
        requirements = tuple(Requirement(name, (), "", None, None, True, (), name, 1) for name in requires)
        self.facts = ReleaseFacts(
            filename=f"demo-{version}",
            sha256=version,
            name="demo",
            version=version,
            readable=True,
            members=members,
            metadata=Metadata("PKG-INFO", {}, "", requirements, True),
        )

    def stream(self, member):
        yield self._files[member.path]

    def read(self, member, limit):
        if member.size > limit:
            raise TooLargeError(f"{member.path} is too large.")
        return self._files[member.path]


def test_releases_in_memory_are_compared_and_reviewed():
    old = InMemoryRelease(
        "1.0.0",
        {"edited.py": "x = 1\n", "gone.py": "y = 1\n", "here.py": program("a"), "v.py": "v = '1.0.0'\n"},
    )
    new = InMemoryRelease(
        "1.1.0",
        {"edited.py": "x = 2\n", "there.py": program("a") + "z = 1\n", "v.py": "v = '1.1.0'\n"},
        requires=["extra"],
    )
    changes = compare_releases(old, new)
    assert [(each.name, each.change) for each in changes.dependencies] == [("extra", "added")]
    assert [(each.path, each.old_path, each.status) for each in changes.files] == [
        ("edited.py", None, "modified"),
        ("gone.py", None, "removed"),
        ("there.py", "here.py", "renamed"),
        ("v.py", None, "modified"),
    ]

    review, changes = build_review(old, new, changes, (), Limits(), patch=True)
    assert [row.sign + row.text for row in rows(review.files[0])] == ["-x = 1", "+x = 2"]
    assert [each.folded for each in changes.files] == [None, None, None, "the same after 1.0.0 → 1.1.0"]
    assert b"-x = 1\n+x = 2\n" in b"".join(each.body for each in review.patch)
