"""The text report of `watch`: each piece of news with its command, the reviews, and what still waits."""

from collections.abc import Iterator

from msgspec.structs import replace

from wheelguard.model.digest import Digest
from wheelguard.report import digest as words
from wheelguard.report import repository_words
from wheelguard.report.stories import stories_of
from wheelguard.report.style import INDENT, Painter, paragraphs
from wheelguard.report.terminal import budget, frame
from wheelguard.report.terminal.budget import Blocks, Brevity
from wheelguard.report.terminal.findings import cut
from wheelguard.report.terminal.packages import Packages

_LONGEST_SUMMARY = 300


def _news(digest: Digest, paint: Painter) -> Iterator[str]:
    for entry in digest.news:
        standing = words.standing(entry)
        label = f"{standing} ".ljust(len(INDENT))
        summary = paint(cut(entry.summary, _LONGEST_SUMMARY))
        yield f"{paint(label, standing)}{paint(words.title(entry), 'bold')}  {summary}"
        if entry.results and (match := digest.results[entry.results[0]].repository):
            yield INDENT + paint(repository_words.summary(match))
        if entry.command:
            yield INDENT + paint(entry.command, "dim" if entry.verdict == "pass" else "")


def render(digest: Digest, paint: Painter) -> str:
    stories = stories_of(digest)

    def reviews(brevity: Brevity) -> Blocks:
        told = Packages(digest, stories, paint, brevity)
        # The findings on what is in use come first.
        *releases, in_use = told.stories()
        return [list(told.summary()), in_use, *releases, *told.others(with_meaning=True)]

    waiting = [paint("Waiting  ", "bold") + paint(words.waiting_line(each)) for each in digest.waiting]
    # An entry has given that command already.
    is_told = any(each.command == digest.next_command for each in digest.news)
    footer = frame.footer(replace(digest, next_command=None) if is_told else digest, paint)
    return paragraphs(
        [
            [frame.verdict(digest, paint)],
            list(_news(digest, paint)),
            *budget.fullest(reviews, budget.ONE_UPGRADE)[1],
            waiting,
            list(footer),
        ]
    )
