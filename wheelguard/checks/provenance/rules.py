"""Rules on who signed a wheel."""

from wheelguard.model.rule import Rule

INVALID = Rule(
    name="provenance-invalid",
    summary="Signed evidence does not verify, or was signed for another file.",
    explanation="The signature, the certificate, the transparency log entry, the statement's type and the "
    "subject's name and digest must all hold. Evidence that was signed with keys outside the trust root "
    "proves nothing either: it comes from another Sigstore instance, from keys newer than the root, or "
    "from a forger.",
    advice="Download the wheel and its evidence again. If it still fails, do not install it, and tell the "
    "project's maintainers.",
    beyond_review="its signed evidence does not verify",
)
LOST = Rule(
    name="provenance-lost",
    summary="The baseline or the last approved release was signed, and this one is not.",
    explanation="An upload with a stolen token bypasses the project's workflow, so it has no attestation. "
    "It is a warning when the version is lower than the signed one, since a maintenance release on an older "
    "line may honestly lack it. It is not raised when the index serves no provenance at all.",
    advice="Ask the maintainers whether they published this release by hand. Approve it only if they did.",
)
PUBLISHER = Rule(
    name="provenance-publisher",
    summary="The signer is not the pinned publisher or, with no pin, the previous one.",
    explanation="Anyone can get a valid signature, so what counts is whose it is. The certificate's issuer, "
    "repository and numeric repository and owner ids are compared, which also catches a name that someone "
    "else registered again. It is a warning when the expected publisher signed and someone else did too.",
    advice="Confirm the move with the project itself. Then update the pin, or approve the release.",
    enforces=("provenance.publishers",),
)
MISSING = Rule(
    name="provenance-missing",
    summary="Provenance is required or a publisher is pinned, and the wheel has no valid attestation.",
    explanation="A pin that an unsigned wheel could pass would protect nothing, so pinning a publisher "
    "requires provenance too. A document with empty lists counts as no attestation.",
    advice="Use an index that serves provenance, or put the evidence beside the wheel as `fetch` does.",
    enforces=("provenance.require", "provenance.publishers"),
)
WORKFLOW = Rule(
    name="provenance-workflow",
    level="warning",
    summary="The same repository signed, through another workflow than before.",
    explanation="Workflows get renamed, but someone with push access may also add one that publishes. "
    "A workflow that differs from a pinned one is `provenance-publisher` instead.",
    advice="Read the workflow at the signed commit.",
)
UNVERIFIABLE = Rule(
    name="provenance-unverifiable",
    level="warning",
    summary="Some evidence verified, and some could not be checked.",
    explanation="Bundles with no transparency log entry, formats that are not supported and statements "
    "other than provenance are neither trusted nor called forged. When nothing else verifies, the check "
    "fails instead and the run is incomplete.",
    advice="Check that evidence with the tool that made it, or remove it.",
)
UNPINNED = Rule(
    name="provenance-unpinned",
    level="note",
    summary="The signature is valid, but no pin, baseline or approval says who should have signed.",
    explanation="Anyone can sign any file, so a signature adds no trust until it is held against a name.",
    advice="If this is the project's own repository, pin it: `wheelguard init` and `approve` record it.",
)
