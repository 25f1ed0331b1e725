"""Small releases of one package, and what the code rules say of them."""

from tests.kit.run import check, findings
from tests.kit.wheels import build_wheel

INIT = "demo/__init__.py"
LAUNCH = "import os\nos.system('true')\n"
DECODE_AND_RUN = "import base64\nexec(base64.b64decode('cGFzcw=='))\n"


def upgrade(folder, old, new, *, policy=None, old_requires=(), requires=(), **options):
    before = build_wheel(folder / "old", files={INIT: ""} | old, requires=old_requires, **options)
    after = build_wheel(folder / "new", version="2.0", files={INIT: ""} | new, requires=requires, **options)
    return check(after, baseline=before, policy=policy)


def code(report):
    """Each code finding's rule, without its family, and its level."""
    assert report.results[0].checks["code"].status == "ran", report.results[0].checks["code"].detail
    return {(each.rule.removeprefix("code-"), each.level) for each in findings(report, "code-")}
