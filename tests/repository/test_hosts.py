"""Which repository is contacted, how, and what is kept of it."""

import os
from pathlib import Path

import pytest
from msgspec.json import encode

from tests.kit.run import check, rules
from tests.kit.sigstore import Instance, github
from tests.kit.wheels import build_wheel
from tests.locks.repository import git
from tests.repository.projects import (
    CORE,
    LAUNCHING,
    NEW,
    OLD,
    files_below,
    found,
    release,
    tagged,
    upgrade,
    why_unchecked,
)
from wheelguard import IndexOptions, UsageError
from wheelguard.index.cache import Cache
from wheelguard.index.pruning import measure, prune
from wheelguard.model.release import Metadata
from wheelguard.repository.naming import named_repository

COMPARE, OFFLINE = "repository.compare = true", IndexOptions(offline=True)


def configure(monkeypatch, text):
    Path("gitconfig").write_text(text)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.path.abspath("gitconfig"))


@pytest.mark.parametrize("policy", [None, 'repository = {compare = false, url = "URL"}'])
def test_nothing_is_contacted_unasked(host, policy):
    url = f"{host.url}/origin"
    (result,) = upgrade(place=None, names=(url, url), policy=policy and policy.replace("URL", url)).results
    assert (result.repository, result.checks["repository"].status, host.seen) == (None, "skipped", [])


def test_the_new_wheel_cannot_choose_the_repository(host):
    tagged()
    release(LAUNCHING, "v1.1", "theirs")
    own, theirs = f"{host.url}/origin", f"{host.url}/theirs"
    report = upgrade(LAUNCHING, place=None, names=(own, theirs), policy=COMPARE)
    assert (report.verdict, report.results[0].repository.url) == ("fail", own)
    assert {"repository-differs", "repository-changed"} <= rules(report)
    for old in (OLD, None):
        (result,) = upgrade(LAUNCHING, old, None, (None, theirs), policy=COMPARE).results
        assert result.checks["repository"].status == "skipped"
    assert not [each for each in host.seen if "theirs" in each]


def test_the_baselines_signer_names_the_repository_and_the_new_one_does_not(host, monkeypatch):
    release(NEW, "v1.1", "acme/demo")
    configure(monkeypatch, f'[url "{host.url}/"]\ninsteadOf = https://github.com/\n')
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "http")
    instance = Instance(Path.cwd())
    new = instance.sign(build_wheel("new", version="1.1", files=LAUNCHING), github("other/demo"))
    old = instance.sign(build_wheel("old", files=OLD))
    assert ("error", CORE) in found(check(new, baseline=old, policy=COMPARE, trust_root=instance.root))
    assert check(new, policy=COMPARE, trust_root=instance.root).results[0].repository is None
    assert all(each.startswith("/acme/demo/") for each in host.seen)


def test_the_option_comes_before_the_policy_and_that_before_the_baseline(host):
    tagged()
    gone, url = (f"{host.url}/gone", None), f"{host.url}/origin"
    assert found(upgrade(place=None, names=gone, policy=f'packages.demo.repository.url = "{url}"')) == set()
    assert found(upgrade(place="Demo=origin", policy=f'repository.url = "{gone[0]}"')) == set()
    assert not [each for each in host.seen if "gone" in each]


def test_a_floor_keeps_its_repository():
    tagged()
    release(LAUNCHING, "v1.1", "theirs")
    Path("floor.toml").write_text('version = 1\nrepository.url = "origin"')
    for own in (
        'repository.url = "theirs"',
        "repository.compare = false",
        'rules.repository-differs = "off"',
    ):
        assert found(upgrade(LAUNCHING, place=None, policy=own, base_policy="floor.toml")) == {
            ("error", CORE)
        }


def test_the_clone_is_small_follows_the_host_and_answers_offline(host):
    url, cache = f"{host.url}/origin", os.environ["WHEELGUARD_CACHE_DIR"]
    release(OLD | {"large.bin": os.urandom(300_000)}, "v1.0")
    assert "no clone" in why_unchecked(upgrade(place=url, index=OFFLINE))
    assert "repository-tag-missing" in rules(upgrade(place=url))
    release(NEW, "v1.1")
    assert "without --offline" in why_unchecked(upgrade(place=url, index=OFFLINE))
    assert found(upgrade(place=url)) == set()
    assert sum(each.stat().st_size for each in files_below(cache)) < 50_000
    host.seen.clear()
    assert found(upgrade(place=url, index=OFFLINE)) == set()
    assert "lacks the content" in why_unchecked(
        upgrade(NEW | {"demo/__init__.py": "a"}, place=url, index=OFFLINE)
    )
    assert host.seen == []
    git("tag", "--delete", "v1.1", cwd="origin")
    (clone,) = Path(cache, "repositories").iterdir()
    (clone / "refs/tags/v1.1.lock").touch()
    assert "repository-tag-missing" in rules(upgrade(place=url))


def test_a_clone_is_measured_and_pruned_with_the_cache(host):
    tagged()
    upgrade(place=f"{host.url}/origin")
    cache = Cache()
    assert measure(cache).size == sum(each.stat().st_size for each in files_below(cache.folder)) > 0
    assert prune(cache, 0).removed == 0
    assert (prune(cache, 0, in_use_seconds=0).removed, files_below(cache.folder)) == (1, [])
    assert found(upgrade(place=f"{host.url}/origin")) == set()


def test_a_host_that_is_down_is_no_pass(host):
    tagged()
    assert upgrade(place=f"{host.url}/origin").verdict == "pass"
    host.is_down = True
    report = upgrade(place=f"{host.url}/origin")
    assert (report.verdict, "503" in why_unchecked(report)) == ("incomplete", True)


@pytest.mark.parametrize(("password", "verdict"), [("hunter2x", "fail"), ("hunter2y", "incomplete")])
def test_a_password_reaches_neither_report_nor_cache(host, password, verdict):
    tagged()
    host.login = "me:hunter2x"
    report = upgrade(LAUNCHING, place=f"{host.url}/origin".replace("//", f"//me:{password}@"))
    kept = b"".join(each.read_bytes() for each in files_below(os.environ["WHEELGUARD_CACHE_DIR"]))
    assert (report.verdict, b"hunter2" in encode(report) + kept) == (verdict, False)


def test_only_the_protocols_that_the_user_allows_are_used(host, monkeypatch):
    tagged()
    local = Path("origin").absolute().as_uri()
    assert found(upgrade(LAUNCHING, place=local)) == {("error", CORE)}
    assert "not allowed" in why_unchecked(upgrade(place=None, names=(local, None), policy=COMPARE))
    configure(monkeypatch, "[protocol.http]\nallow = never\n".replace("protocol.http", 'protocol "http"'))
    assert ("not allowed" in why_unchecked(upgrade(place=f"{host.url}/origin")), host.seen) == (True, [])


def test_no_hook_or_filter_is_run(host, monkeypatch):
    release({".gitattributes": "* filter=a diff=a\n"} | OLD)
    release(NEW)
    Path("hooks").mkdir()
    mark = Path("hooks/reference-transaction").absolute()
    mark.write_text(f"#!/bin/sh\ntouch {Path.cwd()}/ran\n")
    mark.chmod(0o755)
    for key in ("core.fsmonitor", "filter.a.smudge", "diff.a.textconv", "diff.external", "core.pager"):
        git("config", key, mark, cwd="origin")
    configure(monkeypatch, f"[core]\nhooksPath = {mark.parent}\n")
    for place in ("origin", f"{host.url}/origin"):
        assert found(upgrade(LAUNCHING, place=place)) == {("error", CORE)}
    assert not Path("ran").exists()


@pytest.mark.parametrize("place", ["demo=", "gone", "ext::inert", "ftp://a.invalid/a", "ssh://-a/b", "a\nb"])
def test_a_place_that_is_no_repository_is_refused(place):
    with pytest.raises(UsageError, match="NAME=PLACE"):
        upgrade(place=place)


def test_a_policy_with_such_a_place_is_refused():
    with pytest.raises(UsageError, match=r"line 2: repository\.url"):
        upgrade(place=None, policy='repository.url = "ext::inert"')


def test_among_several_packages_a_repository_needs_its_name():
    release(OLD, "v1.0")
    wheels = build_wheel("wheels", files=OLD), build_wheel("wheels", "other")
    with pytest.raises(UsageError, match="which it is for"):
        check("wheels", repositories=("origin",))
    report = check(*wheels, repositories=("demo=origin", "othr=origin"))
    assert [bool(each.repository) for each in report.results] == [True, False]
    assert [each.advice for each in report.findings] == ["Did you mean `other`?"]


@pytest.mark.parametrize(
    ("links", "expected"),
    [
        (["Funding, https://github.com/sponsors/a", "Bugs, https://github.com/a/b/issues"], "github.com/a/b"),
        (["Homepage, https://github.com/a/c", "Source Code, https://GitHub.com/a/b.git"], "github.com/a/b"),
        (["Repository, https://gitlab.com/a/b/c/-/tree/main"], "gitlab.com/a/b/c"),
        (["source, https://git.invalid/a/b/tree/main/c"], "git.invalid/a/b"),
        (
            ["Homepage, https://a.invalid/b", "Source, ssh://a.invalid/b", "Code, https://me@a.invalid/b"],
            None,
        ),
    ],
)
def test_the_link_to_the_source_is_chosen(links, expected):
    metadata = Metadata("METADATA", {"project-url": tuple(links)}, "", (), True)
    assert named_repository(metadata) == (expected and f"https://{expected}")
