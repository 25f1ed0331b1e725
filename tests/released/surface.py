"""Describes what programs can rely on, one fact a line, so that an addition only ever adds lines.

Types are named by the way to them from a public name, since their modules may move.
"""

import inspect
import json
import types
import typing
from pathlib import Path

import click
import yaml
from click.testing import CliRunner

import wheelguard
from wheelguard.cli import commands


def python_facts(names):
    """The facts about those public names, and about every type that can be reached from them."""
    exported = {name: getattr(wheelguard, name) for name in names if name in wheelguard.__all__}
    classes = {value: name for name, value in exported.items() if inspect.isclass(value)}
    for name, value in exported.items():
        yield f"name {name}"
        if inspect.isclass(value):
            yield from (f"class {name} is a {classes[base]}" for base in value.__mro__[1:] if base in classes)
            yield from _parameters(name, value)
            yield from _members(name, value, classes)
        elif callable(value):
            yield from _function(name, value, classes)


def _parameters(path, function):
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    yield f"call {path} needs {sorted(each.name for each in parameters if each.default is each.empty)}"
    for position, each in enumerate(parameters):
        yield f"call {path}({each.name}) can be named: {each.kind is not each.POSITIONAL_ONLY}"
        if each.kind is not each.KEYWORD_ONLY:
            yield f"call {path}({each.name}) has position {position}"
        if each.default is not each.empty:
            yield f"call {path}({each.name}) defaults to {_default(each.default)}"


def _default(value):
    if hasattr(value, "__struct_fields__"):
        return "its type's defaults" if value == type(value)() else repr(value)
    return "a function" if callable(value) else repr(value)


def _returned(function):
    """Only the return annotation is resolved: a parameter's type may be imported for mypy alone."""
    holder = types.SimpleNamespace(__annotations__={"return": function.__annotations__["return"]})
    public = {name: getattr(wheelguard, name) for name in wheelguard.__all__}
    return typing.get_type_hints(holder, public | function.__globals__)["return"]


def _function(path, function, classes):
    yield from _parameters(path, function)
    yield from _value(f"{path}()", _returned(function), classes)


def _members(path, owner, classes):
    fields = typing.get_type_hints(owner)
    for name in (each for each in sorted({*fields, *dir(owner)}) if not each.startswith("_")):
        member, where = getattr(owner, name, None), f"{path}.{name}"
        if name in fields:
            yield from _value(where, fields[name], classes)
        elif isinstance(member, property):
            yield from _value(where, _returned(member.fget), classes)
        elif inspect.isfunction(member) or inspect.ismethod(member):
            yield from _function(where, member, classes)
        elif isinstance(member, int | str):
            yield f"value {where} is {member!r}"


def _value(path, hint, classes):
    facts = []

    def shape(hint):
        origin, arguments = typing.get_origin(hint), typing.get_args(hint)
        if origin is typing.Literal:
            facts.extend(f"value {path} may be {each!r}" for each in arguments)
            return type(arguments[0]).__name__
        if hint is str and path in ("Result.checks", "Result.unfinished"):
            # The table of checks gives their names, so only the schema lists them.
            names = wheelguard.report_schema()["$defs"]["Result"]["properties"]["unfinished"]["items"]["enum"]
            return shape(typing.Literal[tuple(names)])
        if origin in (typing.Union, types.UnionType):
            return " | ".join(sorted(set(map(shape, arguments))))
        if origin:
            return f"{origin.__name__}[{', '.join(map(shape, arguments))}]"
        if hint in classes:
            return classes[hint]
        if getattr(hint, "__module__", "").startswith("wheelguard."):
            facts.extend(f"class {path} is a {classes[base]}" for base in hint.__mro__ if base in classes)
            facts.extend(_members(path, hint, classes | {hint: "itself"}))
            return "object"
        return "..." if hint is Ellipsis else hint.__name__

    return [f"value {path}: {shape(hint)}", *facts]


def command_facts(command=commands, path="wheelguard"):
    """Every command, with its arguments and options."""
    context = click.Context(command, help_option_names=commands.context_settings["help_option_names"])
    parameters = [each.to_info_dict() for each in command.get_params(context)]
    options = [each for each in parameters if each["param_type_name"] == "option"]
    yield f"command {path} needs {sorted(each['opts'][-1] for each in options if each['required'])}"
    arguments = [each for each in parameters if each not in options]
    # To need fewer than the release did breaks nothing.
    for count in range(sum(each["required"] for each in arguments), len(arguments) + 1):
        yield f"command {path} needs {count} arguments"
    for position, each in enumerate(arguments):
        yield f"command {path} argument {position} takes {'many' if each['nargs'] < 0 else each['nargs']}"
        yield from _accepted(f"command {path} argument {position}", each)
    for each in options:
        kind = "a flag" if each["is_flag"] else "repeatable" if each["multiple"] else "one value"
        for spelling in (*each["opts"], *each["secondary_opts"]):
            yield f"command {path} {spelling} is {kind}, by default {each['default']!r}"
        yield from _accepted(f"command {path} {max(each['opts'], key=len)}", each)
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            yield from command_facts(command.get_command(context, name), f"{path} {name}")


def _accepted(path, parameter):
    kind = parameter["type"]
    yield from (f"{path} may be {choice}" for choice in kind.get("choices", ()))
    if kind.get("case_sensitive") is False:
        yield f"{path} ignores case"
    if "min" in kind:
        yield f"{path} is a {kind['name']} from {kind['min']} to {kind['max']}"


def _printed(*arguments):
    return CliRunner().invoke(commands, arguments, catch_exceptions=False).stdout


def rule_facts():
    """Each rule with its default level."""
    return [f"rule {' '.join(line.split()[:2])}" for line in _printed("explain").splitlines()]


def schema_facts(document):
    """The keys of the policy or of the report, with their types and their named values."""
    schema = json.loads(_printed("schema", document))

    def walk(path, node):
        if "$ref" in node:
            # Rules have facts of their own.
            if (name := node["$ref"].rpartition("/")[2]) != "Rule":
                yield from walk(path, schema["$defs"][name])
            return
        yield from (f"{path} may be {json.dumps(each)}" for each in node.get("enum", ()))
        if "type" in node:
            yield f"{path}: {node['type']}"
        if document == "policy" and node.get("type") == "object":
            yield f"{path} needs {sorted(node.get('required', ()))}"
        if document == "policy" and "default" in node and not isinstance(node["default"], dict):
            yield f"{path} defaults to {json.dumps(node['default'])}"
        for each in node.get("anyOf", ()):
            yield from walk(path, each)
        for key, each in node.get("properties", {}).items():
            yield from walk(f"{path}.{key}", each)
        for key, step in (("items", "[]"), ("additionalProperties", ".*"), ("propertyNames", ".KEY")):
            if isinstance(node.get(key), dict):
                yield from walk(path + step, node[key])

    return walk(document, schema)


def integration_facts():
    """The Action's inputs and outputs, and the pre-commit hook."""
    root = Path(wheelguard.__file__).parents[1]
    action = yaml.safe_load((root / "action.yml").read_bytes())
    yield f"action needs {sorted(name for name, each in action['inputs'].items() if each.get('required'))}"
    for name, each in action["inputs"].items():
        yield f"action input {name} defaults to {each.get('default')!r}"
    yield from (f"action output {name}" for name in action["outputs"])
    for hook in yaml.safe_load((root / ".pre-commit-hooks.yaml").read_bytes()):
        yield f"hook {hook['id']}"


def facts(names):
    """Every fact, for that list of public names."""
    schemas = (*schema_facts("policy"), *schema_facts("report"))
    return {*python_facts(names), *command_facts(), *rule_facts(), *schemas, *integration_facts()}


if __name__ == "__main__":
    print("\n".join(sorted(facts(wheelguard.__all__))))
