"""The few rows of a hunk around a line that a finding or the exposure points to."""

from collections.abc import Sequence
from typing import NamedTuple

from wheelguard.model.changes import FileReview, Row


class Excerpt(NamedTuple):
    # The definition that the hunk lies in.
    heading: str
    rows: Sequence[Row]


def around(file: FileReview | None, line: int | None, reach: int) -> Excerpt | None:
    """Up to `reach` rows on each side of the line, less blank ones at the ends.

    None if the review lacks the line, or has only pieces of it, of which the finding quotes the right one.
    """
    for hunk in file.hunks if file and line and not file.view else ():
        for index, row in enumerate(hunk.rows):
            if row.new == line and not row.column:
                rows = hunk.rows[max(0, index - reach) : index + reach + 1]
                filled = [at for at, each in enumerate(rows) if each.text.strip() or each is row]
                return Excerpt(hunk.heading, rows[filled[0] : filled[-1] + 1])
    return None
