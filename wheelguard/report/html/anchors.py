"""The page's addresses. They name things and never positions, so a link outlives a rewritten page.

#demo/    #demo/demo/client.py    #demo/demo/client.py:L12
#finding:demo/startup-hook/a.pth    #host:demo/api.demo.invalid
"""

from collections import Counter
from collections.abc import Sequence
from urllib.parse import quote

from wheelguard.model.exposure import Exposure
from wheelguard.model.findings import Finding
from wheelguard.report.upgrades import UpgradeView

_LONGEST_SUBJECT = 120


def _quoted(text: str, safe: str = "") -> str:
    return quote(text, safe, errors="surrogatepass")


class Anchors:
    """The template and the script both take their addresses from here, so they agree."""

    def __init__(self, every: Sequence[UpgradeView], of_the_run: Sequence[Finding]) -> None:
        self._taken: Counter[str] = Counter()
        self._packages: dict[int, str] = {}
        self._findings: dict[int, str] = {}
        self._exposure: dict[int, str] = {}
        files = Counter(each.result.name for each in every if not each.result.instead_of)
        for each in every:
            result = each.result
            name = _quoted(result.name)
            if result.instead_of or files[result.name] > 1:
                name += "@" + _quoted(result.filename or result.version or "")
            self._packages[id(each)] = self._unique(name) + "/"
            self._name_findings(self.package(each), result.findings)
            for found in result.exposure:
                value = _quoted(found.value[:_LONGEST_SUBJECT], "/")
                self._exposure[id(found)] = self._unique(f"{found.kind}:{self.package(each)}{value}")
        self._name_findings("", of_the_run)

    def _unique(self, name: str) -> str:
        self._taken[name] += 1
        return name if self._taken[name] == 1 else f"{name}={self._taken[name]}"

    def _name_findings(self, package: str, findings: Sequence[Finding]) -> None:
        for each in findings:
            subject = _quoted(each.subject[:_LONGEST_SUBJECT], "/")
            self._findings[id(each)] = self._unique(f"finding:{package}{_quoted(each.rule)}/{subject}")

    def package(self, upgrade: UpgradeView) -> str:
        return self._packages[id(upgrade)]

    def file(self, upgrade: UpgradeView, path: str) -> str:
        return self.package(upgrade) + _quoted(path, "/")

    def exposure(self, exposure: Exposure) -> str:
        return self._exposure[id(exposure)]

    def finding(self, finding: Finding) -> str:
        return self._findings[id(finding)]
