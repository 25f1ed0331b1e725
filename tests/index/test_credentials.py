import pytest

from tests.kit.index import status
from tests.kit.index_private import pypiserver
from tests.kit.index_runs import ask, cached, why_incomplete, write_lock
from tests.kit.run import wheelguard
from tests.kit.wheels import build_wheel, sha256_of
from wheelguard.errors import UsageError

SECRET = "hunter2hunter2"
LOGIN = f"robot:{SECRET}"
FORMATS = ("text", "json", "markdown", "sarif", "junit", "html")


def with_login(url, login=LOGIN):
    return url.replace("://", f"://{login}@")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return build_wheel(tmp_path_factory.mktemp("private"))


@pytest.fixture(scope="module")
def private(wheel):
    with pypiserver(wheel.parent, LOGIN) as url:
        yield url


@pytest.fixture
def netrc(tmp_path, monkeypatch):
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    return tmp_path / "netrc"


def test_a_real_index_with_no_password(wheel):
    with pypiserver(wheel.parent) as url:
        (result,) = ask(url, "demo@latest").results
        assert "404" in why_incomplete(ask(url, "absent==1.0"))
    assert (result.verdict, result.sha256) == ("pass", sha256_of(wheel))
    assert result.checks["release"].status == "skipped"


def test_a_missing_or_wrong_password_is_named(private):
    assert "401" in why_incomplete(ask(private, "demo==1.0"))
    assert "403" in why_incomplete(ask(with_login(private, "robot:wrong"), "demo==1.0"))


def test_a_password_in_netrc(private, netrc):
    netrc.write_text(f"machine 127.0.0.1 login robot password {SECRET}\n")
    assert ask(private, "demo==1.0").exit_code == 0


def test_the_configured_password_serves_the_index_that_a_lock_names(private, wheel, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", with_login(private))
    assert ask(None, lock=write_lock(pins={"demo==1.0": [wheel]}, header=f"-i {private}")).exit_code == 0


def test_a_password_in_uv_variables(private, monkeypatch):
    monkeypatch.delenv("PIP_NO_INDEX")
    monkeypatch.setenv("UV_DEFAULT_INDEX", f"my-corp={private}")
    monkeypatch.setenv("UV_INDEX_MY_CORP_USERNAME", "robot")
    monkeypatch.setenv("UV_INDEX_MY_CORP_PASSWORD", SECRET)
    assert ask(None, "demo==1.0").exit_code == 0


@pytest.mark.parametrize(("pin", "exit_code"), [("demo==1.0", 0), ("demo==9", 3), ("absent==1", 3)])
def test_a_password_reaches_no_output_and_no_cache_file(private, tmp_path, pin, exit_code):
    lock = write_lock(pins={pin: []}, header=f"--index-url {with_login(private)}")
    outputs = [f"--output={name}={tmp_path / name}" for name in FORMATS]
    run = wheelguard("verify", "-r", lock, *outputs)
    assert run.exit_code == exit_code
    assert SECRET not in run.output
    written = [*(tmp_path / name for name in FORMATS), *cached()]
    assert [path for path in written if SECRET.encode() in path.read_bytes() or SECRET in str(path)] == []


def test_a_signed_link_is_neither_cached_nor_shown(index, wheel):
    index.add(wheel, url=f"{index.root}/files/{wheel.name}?grant={SECRET}")
    index.faults["/files"] = status(403)
    assert SECRET not in why_incomplete(ask(index, "demo==1.0"))
    assert cached("listings")
    assert not any(SECRET.encode() in path.read_bytes() for path in cached())


def test_special_characters_in_a_password(index, wheel):
    index.login = "me@corp:p@ss/w#rd:é"
    index.add(wheel)
    assert ask(index.url_with_login, "demo==1.0").exit_code == 0


@pytest.mark.parametrize("url", [f"https://me:x#{SECRET}@a.invalid/simple", f"me:{SECRET}@a.invalid/simple"])
def test_a_url_that_cannot_be_parsed_is_not_repeated(url):
    with pytest.raises(UsageError, match="Percent-encode") as raised:
        ask(url, "demo==1.0")
    assert SECRET not in str(raised.value)


def test_a_broken_netrc_matters_only_to_a_private_index_and_is_not_quoted(index, wheel, netrc):
    netrc.write_text(f"machine 127.0.0.1 login robot {SECRET}\n")
    index.add(wheel)
    assert ask(index, "demo==1.0").exit_code == 0
    index.login = LOGIN
    why = why_incomplete(ask(index, "demo==1.0"))
    assert "not a valid netrc file" in why
    assert SECRET not in why


@pytest.mark.parametrize("way", ["redirect", "link"])
@pytest.mark.parametrize("kept_in", ["url", "netrc default"])
def test_credentials_never_follow_to_another_server(index, other_index, wheel, netrc, way, kept_in):
    index.login = LOGIN
    other_index.add(wheel)
    elsewhere = f"{other_index.root}/files/{wheel.name}"
    index.add(wheel, url=elsewhere if way == "link" else None)
    index.faults["/files"] = status(302, {"Location": elsewhere})
    if kept_in != "url":
        netrc.write_text(f"default login robot password {SECRET}\n")
    assert ask(index.url_with_login if kept_in == "url" else index.url, "demo==1.0").exit_code == 0
    assert [seen.headers.get("Authorization") for seen in other_index.requests] == [None]


def test_credentials_follow_a_redirect_on_the_same_server(index, wheel):
    index.login = LOGIN
    index.add(wheel, url="/moved")
    index.faults["/moved"] = status(307, {"Location": f"/files/{wheel.name}"})
    assert ask(index.url_with_login, "demo==1.0").exit_code == 0
