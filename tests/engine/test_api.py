import json
import re

import pytest

import wheelguard
from tests.kit.real import ROOT
from tests.kit.wheels import build_wheel


def test_every_public_name_exists():
    assert all(getattr(wheelguard, name) is not None for name in wheelguard.__all__)
    assert not hasattr(wheelguard, "nothing")


def test_a_request_takes_paths():
    request = wheelguard.Request(targets=build_wheel(".", version="2"), baseline=build_wheel("."))
    report = json.loads(wheelguard.render(wheelguard.verify(request), "json"))
    assert report["results"][0]["baseline"]["version"] == "1.0"


def test_a_wrong_request_raises():
    with pytest.raises(wheelguard.UsageError, match="does not exist"):
        wheelguard.verify(wheelguard.Request(targets=("gone.whl",)))


def test_the_manuals_example(capsys):
    build_wheel(".")
    build_wheel(".", version="2.0", requires=["more"])
    (example,) = re.findall(
        r"(?s)```python\n(.*?)```", (ROOT / "docs" / "usage.md").read_text(encoding="utf-8")
    )
    with pytest.raises(SystemExit, match="1"):
        exec(example, {})
    assert "error dependency-added more" in capsys.readouterr().out
