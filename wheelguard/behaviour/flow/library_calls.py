"""Finds the model for a call outside the wheel."""

import functools

from wheelguard.behaviour.flow.conversions import CONVERSIONS
from wheelguard.behaviour.flow.frame import Call, Frame, Model
from wheelguard.behaviour.flow.libraries import instance_of
from wheelguard.behaviour.flow.reflection import REFLECTION
from wheelguard.behaviour.flow.sink_calls import call_sink
from wheelguard.behaviour.flow.values import Value
from wheelguard.behaviour.tables.sinks import CONNECTING_CLASSES, SINKS, Kind, Sink


def call_library(frame: Frame, name: str, call: Call) -> Value:
    if model := _model(name):
        return model(frame, name, call)
    made = instance_of(name)
    # A client stands for the address that it is built with.
    return Value(made, call.get(0, "host").texts, call.taint) if made else call.unknown_result


def is_modelled(name: str) -> bool:
    return _model(name) is not None or bool(instance_of(name))


@functools.lru_cache(maxsize=1 << 14)
def _model(name: str) -> Model | None:
    owner = name.rpartition(".")[0]
    sink = SINKS.get(name) or (SINKS.get(f"{owner}.*") if owner.endswith("()") else None)
    if sink:
        return lambda frame, name, call: call_sink(frame, name, sink, call)
    return _connect if name in CONNECTING_CLASSES else REFLECTION.get(name) or CONVERSIONS.get(name)


def _connect(frame: Frame, name: str, call: Call) -> Value:
    if call.find((0, "host")):
        call_sink(frame, name, Sink(Kind.REQUEST, (0, "host")), call)
    return Value(instance_of(name), call.get(0, "host").texts)
