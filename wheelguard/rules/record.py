"""Rules on RECORD, the wheel's own list of its files. pip and uv do not check it."""

from wheelguard.model.rule import Rule

_ALTERED = (
    "Do not install it. If the publisher confirms a packaging slip, waive the rule for this wheel's sha256."
)
_HARMLESS = "Nothing is needed. The publisher may like to know."

RULES = (
    Rule(
        name="record-hash-mismatch",
        level="error",
        summary="A file's content differs from its hash in RECORD.",
        explanation="The file was changed after RECORD was written.",
        advice=_ALTERED,
    ),
    Rule(
        name="record-size-mismatch",
        level="error",
        summary="A file's size differs from its size in RECORD.",
        explanation="The file or its row was changed after RECORD was written.",
        advice=_ALTERED,
    ),
    Rule(
        name="record-unlisted-file",
        level="error",
        summary="The wheel holds a file that RECORD does not list.",
        explanation="Installers install it all the same, and uninstalling may leave it behind.",
        advice=_ALTERED,
    ),
    Rule(
        name="record-missing-file",
        level="error",
        summary="RECORD lists a file that the wheel does not hold.",
        explanation="pip keeps the row, and deletes whatever is at that path when the package is "
        "uninstalled.",
        advice=_ALTERED,
    ),
    Rule(
        name="record-weak-hash",
        level="error",
        summary="A row has no hash, or one weaker than sha256.",
        explanation="Only RECORD itself and its two signature files may go unhashed.",
        advice=_ALTERED,
    ),
    Rule(
        name="record-missing",
        level="error",
        summary="The wheel has no RECORD.",
        explanation="Without it, no file can be checked.",
        advice="Do not install it. Ask the publisher for a rebuilt wheel.",
    ),
    Rule(
        name="record-unreadable",
        level="error",
        summary="RECORD, or a row of it, is not three-column CSV in UTF-8.",
        explanation="Installers may read such a row in different ways. The other rows are still checked.",
        advice=_ALTERED,
    ),
    Rule(
        name="record-hash-encoding",
        level="warning",
        summary="A row has the right digest in the wrong encoding.",
        explanation="Some build tools write hex or padded base64. The content was checked and matches.",
        advice=_HARMLESS,
    ),
    Rule(
        name="record-sloppy-row",
        level="warning",
        summary="A row is off the specification, but can mean only one thing.",
        explanation="It names a folder, repeats another row, lacks a size, or spells a member's path with a "
        "leading slash or with backslashes. Its file is checked as usual.",
        advice=_HARMLESS,
    ),
    Rule(
        name="record-signature",
        level="warning",
        summary="The wheel holds RECORD.jws or RECORD.p7s.",
        explanation="These signatures are obsolete. Nothing verifies them, and RECORD need not hash them.",
        advice="Do not rely on it. Pin a publisher in the policy to check who built a wheel.",
    ),
)
