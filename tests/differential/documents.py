"""Reads projects, settings and locks as plain data, and writes them back."""

import datetime
import json
import re
import tomllib


def read(name, text):
    if name.endswith(".txt"):
        return _read_requirements(text)
    return json.loads(text) if name == "Pipfile.lock" else tomllib.loads(text)


def render(name, document):
    if name.endswith(".txt"):
        return "".join(f"{line}\n" for line in (*document["options"], *map(_pin, document["package"])))
    if name == "Pipfile.lock":
        return json.dumps(document, indent=4)
    if name.endswith(".conf"):
        return "".join(
            f"[{section}]\n" + "".join(f"{key} = {value}\n" for key, value in values.items())
            for section, values in document.items()
        )
    return _table(document, ())


def _read_requirements(text):
    lines = [line.strip() for line in text.replace("\\\n", " ").splitlines()]
    pins = []
    for line in lines:
        if pin := re.fullmatch(r"([\w\[\]]+)==([^\s;]+)\s*(?:;(.*))?", line.partition("--hash")[0].strip()):
            hashes = re.findall(r"--hash=(\S+)", line)
            pins.append({"name": pin[1], "version": pin[2], "marker": pin[3], "hashes": hashes})
    return {"options": [line for line in lines if line.startswith("-")], "package": pins}


def _pin(entry):
    where = f" @ {entry['url']}" if "url" in entry else f"=={entry['version']}"
    marker = f" ; {entry['marker']}" if entry.get("marker") else ""
    return entry["name"] + where + marker + "".join(f" --hash={each}" for each in entry.get("hashes", ()))


def _key(key):
    return key if re.fullmatch(r"[\w-]+", key) else json.dumps(key)


def _value(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_key(key)} = {_value(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_value, value)) + "]"
    return value.isoformat() if isinstance(value, datetime.datetime) else json.dumps(value)


def _table(table, path):
    plain, nested = "", ""
    for key, value in table.items():
        inner = (*path, _key(key))
        if isinstance(value, dict) and path[:1] not in (("package",), ("packages",)):
            nested += f"\n[{'.'.join(inner)}]\n{_table(value, inner)}"
        elif not path and isinstance(value, list) and value and isinstance(value[0], dict):
            nested += "".join(f"\n[[{inner[0]}]]\n{_table(each, inner)}" for each in value)
        else:
            plain += f"{_key(key)} = {_value(value)}\n"
    return plain + nested
