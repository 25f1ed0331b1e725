"""A secret in any part of any URL reaches no format, message, next command, audit file or cache."""

import json
import os
from pathlib import Path

import pytest

from tests.kit.index import Index, isolate_installer_settings, status
from tests.kit.run import check, findings, wheelguard
from tests.kit.wheels import build_wheel, sha256_of
from wheelguard import IndexOptions, Request, UsageError, verify
from wheelguard.support.credentials import redact

SECRET = "hunter2hunter2"
OUTPUTS = [f"--output={each}=out/{each}" for each in ("json", "markdown", "sarif", "junit", "html")]


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        *(
            (f"see https://{login}@{host}/x@v1 now", f"see https://***@{host}/x@v1 now")
            for login in (
                "S",
                "me:S S",
                "my name:S",
                "me:S@S",
                "me:S/S",
                "S/S",
                "me:S#S?S",
                "me:S'S",
                "me:1 S",
            )
            for host in ("a.invalid", "127.0.0.1:80", "[::1]")
        ),
        ("http://john.doe:123/S@host", "http://john.doe:***/***@host"),
        ("at http://me:123/S@S/S@nexus:8081/simple.", "at http://me:***/***@nexus:8081/simple."),
        ("http://me@a.invalid:1/S@b.invalid/?k=S", "http://***@a.invalid:***/***@b.invalid/?k=***"),
        ("http://john.doe:123#S@a.invalid/simple", "http://john.doe:***/***"),
        ("git+https://j.doe:1/S@a.invalid/r.git@main", "git+https://j.doe:***/***@a.invalid/r.git@main"),
        ("http://me:S/S@nexus:8081/simple", "http://***@nexus:8081/simple"),
        (
            "a @ https://a.invalid/x?jwt=S&S&S== ; os_name",
            "a @ https://a.invalid/x?jwt=***&***&*** ; os_name",
        ),
        ("https://a.invalid/x?code=S S", "https://a.invalid/x?code=***"),
        ("'https://a.invalid/?to=https://b.invalid/S&c=S' is odd.", "'https://a.invalid/?to=***' is odd."),
        ("https://a.invalid/x#S&egg=a&sha256=ab&t=S", "https://a.invalid/x#***&egg=a&sha256=ab&***"),
        ("git+ssh://S@a.invalid/o/r.git@v1.0", "git+ssh://***@a.invalid/o/r.git@v1.0"),
        ("git+ssh://me:S@a.invalid:o/r.git@v1.0", "git+ssh://***@a.invalid:o/r.git@v1.0"),
        ("clone S@a.invalid:o/r.git@v1", "clone ***@a.invalid:o/r.git@v1"),
        ("The proxy me:S@proxy:3128.", "The proxy ***@proxy:3128."),
    ],
)
def test_masking_follows_the_structure(text, masked):
    assert (redact(text), redact(masked)) == (masked, masked)


@pytest.mark.parametrize(
    "text",
    [
        "https://a.invalid/o/r/.github/workflows/release.yml@refs/tags/v1.0",
        "git+https://a.invalid/o/r@v1.0#subdirectory=a/b",
        "git+ssh://a.invalid:7999/o/r@feature/x",
        "git+https://a.invalid:8443/o/r@1.x",
        "https://a.invalid:8443/o/r.git@main",
        "https://a.invalid:8443/o/r@" + "a1" * 20,
        "https://a.invalid:8443/o/r/release.yml@refs/tags/v1.0",
        "https://a.invalid:8443 answered. Write to me@b.invalid: they know.",
        "file:///home/me@b.invalid/wheels",
        'a @ https://a.invalid/a.whl ; extra == "@b.invalid/"',
        "Write demo==1.0 or demo@latest. Is it https://a.invalid/x?",
    ],
)
def test_honest_text_is_left_alone(text):
    assert redact(text) == text


def test_a_release_cannot_hide_its_code_behind_a_mask():
    line = 'import os; a = "http://x";os.system("b?c=d");e="@f.invalid/?id=5&key={os.environ}"'
    (found,) = findings(check(build_wheel(".", files={"a.pth": line})), "startup-unreviewed")
    assert found.evidence.observed == line


def test_a_subject_as_the_last_release_masked_it_is_still_excused():
    wheel = build_wheel(".", files={f"demo/a://me@b.invalid/?a=b&key={SECRET}.pkl": b"\x80\x04N."})
    subject, deny = "demo/a://***@b.invalid/?a=b&key=***", '[files]\ndeny = ["pickle"]\n'
    waiver = f'[[waivers]]\nrule = "file-type-denied"\nsubject = "{subject}"\n'
    waiver += 'reason = "read"\nexpires = 2999-01-01'
    assert [each.waived for each in findings(check(wheel, policy=deny + waiver), "file-type-denied")] == [
        "read"
    ]
    Path("wheelguard-approved.toml").write_text(
        f'version = 1\n[[approvals]]\npackage = "demo"\nversion = "1.0"\nfilename = "{wheel.name}"\n'
        f'sha256 = "{sha256_of(wheel)}"\nreason = "seen"\ndate = 2026-01-01\n'
        f'findings = [{{ rule = "file-type-denied", subject = "{subject}" }}]'
    )
    assert [each.waived for each in findings(check(wheel, policy=deny), "file-type-denied")] == ["seen"]


@pytest.fixture
def index(monkeypatch):
    """It serves a wheel that fails through a signed link and a signed redirect, and refuses `gone`."""
    isolate_installer_settings(monkeypatch)
    monkeypatch.setenv("PLAIN", SECRET)
    os.mkdir("out")
    with Index() as index:
        wheel = build_wheel("wheels", requires=[f"a @ {index.root}/a.whl?jwt={SECRET}"])
        index.add(wheel, url=f"{index.root}/link/{wheel.name}?grant={SECRET}")
        gone = index.add(build_wheel("wheels", "gone"))
        index.faults["/link/"] = status(302, {"Location": f"/files/{wheel.name}?code={SECRET}"})
        index.faults["/files/gone"] = status(302, {"Location": f"/nothing?{SECRET}#{SECRET}"})
        index.faults[f"/{SECRET}/"] = lambda asked: asked.reply(*index.answer(asked.path[len(SECRET) + 1 :]))
        index.digests = {"demo": sha256_of(wheel), "gone": gone.hashes["sha256"]}
        yield index


def spiked(url):
    return url.replace("://", f"://me:{SECRET} {SECRET}@") + f"?jwt={SECRET}&{SECRET}#{SECRET}"


def assert_clean(*words, env=None):
    run = wheelguard(*words, "--retries", "0", "-j", "1", env=env)
    folders = ("out", os.environ["WHEELGUARD_CACHE_DIR"])
    kept = [path for folder in folders for path in Path(folder).rglob("*")]
    assert (run.exit_code in (1, 3), SECRET in run.output + str(kept)) == (True, False), run.output
    assert [p for p in kept if p.is_file() and p.suffix != ".whl" and SECRET.encode() in p.read_bytes()] == []
    return run


@pytest.mark.parametrize(
    "place", ["-i", "-f", "--proxy", "bare proxy", "PIP_INDEX_URL", "UV_INDEX", "pip.conf"]
)
def test_in_a_setting(index, place):
    url, login = spiked(index.url), f"me:{SECRET}@"
    Path("pip.conf").write_text(f"[global]\nindex-url = {url}\n")
    words, env = {
        "-i": (["-i", url, "--extra-index-url", url], {}),
        "-f": (["--no-index", "-f", spiked(f"{index.url}/demo/")], {}),
        "--proxy": (["-i", index.url, "--proxy", index.root.replace("//", f"//{login}")], {}),
        "bare proxy": (["-i", index.url, "--proxy", index.root.replace("http://", login)], {}),
        "PIP_INDEX_URL": ([], {"PIP_INDEX_URL": url}),
        "UV_INDEX": ([], dict.fromkeys(("UV_INDEX", "UV_DEFAULT_INDEX"), url.replace(" ", "%20"))),
        "pip.conf": ([], {"PIP_CONFIG_FILE": "pip.conf"}),
    }[place]
    run = assert_clean("verify", "demo==1.0", "gone==1.0", *words, *OUTPUTS, env=env)
    assert "dependency-url" in run.stdout


def locks(index):
    url, file = spiked(index.url), spiked(f"{index.root}/files/gone-1.0-py3-none-any.whl")
    repository, digest = spiked(f"{index.root}/o/r.git"), index.digests["demo"]
    return {
        "variables.txt": f"-i {index.root}/${{PLAIN}}/simple?x=${{PLAIN}}\ndemo==1.0\nlost==1.0\n"
        f"gone @ {index.root}/x-${{PLAIN}}/gone-1.0-py3-none-any.whl?x=${{PLAIN}}\n",
        "pins.txt": f"gone @ {file.replace(' ', '%20')}\nr @ git+{repository.replace(' ', '%20')}\n",
        "pylock.toml": 'lock-version = "1.0"\ncreated-by = "x"\n'
        '[[packages]]\nname = "gone"\nversion = "1.0"\n'
        f'archive = {{ url = "{file}", hashes = {{ sha256 = "{index.digests["gone"]}" }} }}\n'
        f'[[packages]]\nname = "r"\nvcs = {{ type = "git", url = "{repository}", commit-id = "{"a" * 40}" }}',
        "uv.lock": 'version = 1\n[[package]]\nname = "app"\nversion = "1"\nsource = { virtual = "." }\n'
        'dependencies = [{ name = "r" }, { name = "demo" }]\n'
        f'[[package]]\nname = "r"\nversion = "1"\nsource = {{ git = "{repository}" }}\n'
        f'[[package]]\nname = "demo"\nversion = "1.0"\nsource = {{ registry = "{url}" }}\nwheels = [{{ url = '
        f'"{spiked(index.root + "/link/demo-1.0-py3-none-any.whl")}", hash = "sha256:{digest}" }}]',
        "poetry.lock": '[[package]]\nname = "gone"\nversion = "1.0"\ngroups = ["main"]\nfiles = []\n'
        f'source = {{ type = "url", url = "{file}" }}\n[metadata]\nlock-version = "2.1"\ncontent-hash = "0"',
        "pdm.lock": '[metadata]\ngroups = ["default"]\nlock_version = "4.5.0"\n[[package]]\nname = "r"\n'
        f'version = "1"\ngroups = ["default"]\ngit = "{repository}"\nrevision = "{"a" * 40}"',
        "Pipfile.lock": json.dumps(
            {
                "_meta": {"pipfile-spec": 6, "sources": [{"name": "own", "url": url}]},
                "default": {"demo": {"version": "==1.0", "index": "own"}, "gone": {"file": file}},
            }
        ),
    }


@pytest.mark.parametrize(
    "name", ["variables.txt", "pins.txt", "pylock.toml", "uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock"]
)
def test_in_a_lock(index, name):
    Path(name).write_text(locks(index)[name])
    Path("old.txt").write_text("-e .\n")
    assert_clean("diff", "-r", name, "--baseline", "old.txt", *OUTPUTS, env={"PIP_INDEX_URL": index.url})


def test_in_an_audit(index):
    assert "1 fail, 1 incomplete" in assert_clean("audit", "-i", spiked(index.url), "--out", "out/a").stdout


def test_a_library_caller_gets_none(index):
    Path("lock.txt").write_text(locks(index)["variables.txt"])
    report = verify(Request(locks=("lock.txt",), index=IndexOptions(retries=0), jobs=1))
    assert (len(report.results), SECRET in repr(report)) == (3, False)
    with pytest.raises(UsageError) as refusal:
        verify(Request(targets=(spiked(index.url),)))
    assert SECRET not in repr(refusal.value)
