"""For each installer: a seeded project, how it is locked, and the ways to install it."""

from collections.abc import Callable
from dataclasses import dataclass, field

from tests.differential.world import NAMES, PYTHON, any_requirement


@dataclass
class Project:
    """`documents` maps a path to its data, and `~/` is the home folder. `env` is for wheelguard too."""

    lock: str
    locking: list
    documents: dict
    env: dict = field(default_factory=dict)
    # What is written with no format, for the locking command alone.
    inputs: dict = field(default_factory=dict)


@dataclass
class Installer:
    """`command` gives an install command, and the options that select the same groups in wheelguard."""

    project: Callable
    command: Callable
    settings_of: str


def _declared(rng):
    """A standard project. No two of its lists name one package, so a list that is missed shows."""
    wanted = [any_requirement(rng, name) for name in rng.sample(NAMES, 6)]
    wanted[0] = wanted[0].partition(";")[0]
    project = {
        "name": "app",
        "version": "1",
        "requires-python": f">={PYTHON}",
        "dependencies": wanted[: rng.randint(1, 3)],
        "optional-dependencies": {"fast": [wanted[3]]},
    }
    return {"project": project, "dependency-groups": {"dev": [wanted[4]], "docs": [wanted[5]]}, "tool": {}}


def _offered(rng, server, document, place):
    """The name of a direct requirement that the place offers, if there is one."""
    names = [each[:3] for each in document["project"]["dependencies"] if server.world.at(place, each[:3])]
    return rng.choice(names) if names else None


def _uv_project(rng, server):
    document = _declared(rng)
    uv = document["tool"]["uv"] = {
        "index": [{"name": "main", "url": server.index_url("main"), "default": True}]
    }
    documents = {"pyproject.toml": document}
    place = rng.choice(("main", "main", "second", "second", "flat", "folder"))
    url = "./folder" if place == "folder" else server.index_url(place)
    if place in ("flat", "folder") and rng.random() < 0.5:
        uv["find-links"] = [url]
    elif place != "main":
        index = {"name": "other", "url": url} | ({} if place == "second" else {"format": "flat"})
        uv["index"].insert(0, index)
        if name := rng.random() < 0.6 and _offered(rng, server, document, place):
            index["explicit"] = True
            uv["sources"] = {name: {"index": "other"}}
    if rng.random() < 0.3:
        document["dependency-groups"]["dev"].append({"include-group": "docs"})
    if rng.random() < 0.4:
        uv["workspace"] = {"members": ["members/*"]}
        member = documents["members/part/pyproject.toml"] = _declared(rng)
        member["project"]["name"] = "part"
    for each in documents.values():
        if rng.random() < 0.4:
            each["tool"].setdefault("uv", {})["default-groups"] = rng.choice(([], ["docs"], "all"))
    return Project("uv.lock", ["uv", "lock"], documents)


def _uv_command(rng, project):
    selection = rng.choice(
        ("", "", "", "--extra fast", "--group docs", "--no-group dev", "--all-groups", "--all-extras")
    )
    mode = rng.choice(("", "", "--frozen", "--frozen", "--locked"))
    workspace = "members/part/pyproject.toml" in project.documents
    members = rng.choice(("", "--all-packages", "--package part")) if workspace else ""
    return f"uv sync {mode} {members} {selection}", selection


def _compiled_project(rng, server, by_pip):
    declared = _declared(rng)["project"]["dependencies"]
    options = [f"--index-url {server.index_url('main')}"]
    others = [
        f"--extra-index-url {server.index_url('second')}",
        f"-f {server.index_url('flat')}",
        "-f folder",
    ]
    options += [rng.choice(others)] if rng.random() < 0.35 else []
    inputs = {"wanted.in": "\n".join(options + declared)}
    env = dict.fromkeys(("PIP_INDEX_URL", "UV_DEFAULT_INDEX"), server.index_url("main"))
    universal = rng.choice(("", "--universal"))
    if rng.random() < 0.35:
        by_uv = f"uv pip compile wanted.in {universal} -o pylock.toml"
        locking = "pip lock -r wanted.in" if by_pip and rng.random() < 0.6 else by_uv
        return Project("pylock.toml", locking.split(), {}, env, inputs)
    hashes = "--generate-hashes" if rng.random() < 0.65 else ""
    locking = f"uv pip compile wanted.in {universal} {hashes} --emit-index-url --emit-find-links -o lock.txt"
    return Project("lock.txt", locking.split(), {}, env, inputs)


def _pip_command(rng, project):
    return f"pip install --no-compile --target {{site}} -r {project.lock}", ""


def _uv_pip_command(rng, project):
    return f"uv pip {rng.choice(('install -r', 'sync'))} {project.lock}", ""


def _poetry_project(rng, server):
    document = _declared(rng)
    sources = [{"name": "main", "url": server.index_url("main")}]
    poetry = document["tool"]["poetry"] = {"package-mode": False, "source": sources}
    if rng.random() < 0.5:
        priority = rng.choice(("primary", "supplemental", "explicit"))
        other = {"name": "other", "url": server.index_url("second"), "priority": priority}
        sources.insert(rng.randint(0, 1), other)
        if name := _offered(rng, server, document, "second"):
            poetry["dependencies"] = {name: {"source": "other"}}
    if rng.random() < 0.6:
        poetry["group"] = {"docs": {"optional": True}}
    return Project("poetry.lock", ["poetry", "lock"], {"pyproject.toml": document})


def _poetry_command(rng, project):
    flags, selection = rng.choice(
        [("", "")] * 3
        + [("--extras fast", "--extra fast"), ("--with docs", "--group docs")]
        + [("--without dev", "--no-group dev"), ("--all-groups --all-extras",) * 2]
    )
    return f"poetry {rng.choice(('install', 'sync'))} {flags}", selection


def _pdm_project(rng, server):
    document = _declared(rng)
    sources = [{"name": "pypi", "url": server.index_url("main"), "verify_ssl": False}]
    pdm = document["tool"]["pdm"] = {"distribution": False, "source": sources}
    if place := rng.choice((None, None, "second", "flat")):
        kind = "index" if place == "second" else "find_links"
        sources.append({"name": "other", "url": server.index_url(place), "verify_ssl": False, "type": kind})
        pdm["resolution"] = {"respect-source-order": rng.random() < 0.5}
    strategy = rng.choice(("", "", "-S static_urls"))
    return Project("pdm.lock", f"pdm lock -G:all {strategy}".split(), {"pyproject.toml": document})


def _pdm_command(rng, project):
    flags, selection = rng.choice(
        (("", ""), ("-G fast", "--extra fast"), ("--without dev", "--no-group dev"))
    )
    return f"pdm {rng.choice(('sync', 'install'))} {flags}", selection


def _pipenv_project(rng, server):
    def wanted(name):
        entry = {"version": rng.choice(("*", "==1.0"))}
        entry |= {"extras": ["more"]} if rng.random() < 0.2 else {}
        entry |= {"sys_platform": rng.choice(("== 'win32'", "== 'linux'"))} if rng.random() < 0.2 else {}
        return entry | ({"index": "second"} if "second" in places and server.world.at("second", name) else {})

    places = ("main", "second")[: rng.randint(1, 2)]
    first, *names = rng.sample(NAMES, 4)
    pipfile = {
        "source": [{"name": each, "url": server.index_url(each), "verify_ssl": False} for each in places],
        "packages": {first: "*"} | {name: wanted(name) for name in names[:2]},
        "dev-packages": {names[2]: wanted(names[2])},
    }
    env = {"PIP_INDEX_URL": server.index_url("main")}
    return Project("Pipfile.lock", ["pipenv", "lock"], {"Pipfile": pipfile}, env)


def _pipenv_command(rng, project):
    flags, selection = rng.choice((("", ""), ("", ""), ("--dev", "--group dev")))
    return f"pipenv {rng.choice(('sync', 'install', 'install --deploy'))} {flags}", selection


INSTALLERS = {
    "pip": Installer(lambda rng, server: _compiled_project(rng, server, True), _pip_command, "pip"),
    "uv": Installer(_uv_project, _uv_command, "uv"),
    "uv-pip": Installer(lambda rng, server: _compiled_project(rng, server, False), _uv_pip_command, "uv"),
    "poetry": Installer(_poetry_project, _poetry_command, "poetry"),
    "pdm": Installer(_pdm_project, _pdm_command, "pdm"),
    "pipenv": Installer(_pipenv_project, _pipenv_command, "pip"),
}
