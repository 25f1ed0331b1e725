"""Builds two releases of a wheel, and reviews the upgrade."""

import tempfile

from tests.kit.wheels import build_wheel
from wheelguard.checks.opening import open_wheel
from wheelguard.compare.releases import compare_releases
from wheelguard.compare.review import build_review
from wheelguard.model.policy import Limits


def review_wheels(old_path, new_path, findings=(), limits=None):
    limits = limits or Limits()
    with open_wheel(old_path, limits) as old, open_wheel(new_path, limits) as new:
        changes = compare_releases(old, new)
        return build_review(old, new, changes, findings, limits, patch=False)[0]


def review(old_files, new_files, *, versions=("1.0", "1.1"), old=None, new=None, **options):
    """The changed files by install path. `old` and `new` are further options for each wheel."""
    with tempfile.TemporaryDirectory() as folder:
        before = build_wheel(f"{folder}/old", version=versions[0], files=old_files, **old or {})
        after = build_wheel(f"{folder}/new", version=versions[1], files=new_files, **new or {})
        return {file.member.install_path: file for file in review_wheels(before, after, **options).files}


def rows(file, sign=None):
    return [row for hunk in file.hunks for row in hunk.rows if sign in (None, row.sign)]


def program(name, lines=40):
    return "".join(f"{name}_{number} = {number}\n" for number in range(lines))
