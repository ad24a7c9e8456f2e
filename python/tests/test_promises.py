"""The public API is that of tests/promises/python.txt, which may only grow."""

import ast
import dataclasses
import inspect
import os
import tempfile
from pathlib import Path

from conftest import ROOT

import bitgym

PROMISED = ROOT / "tests/promises/python.txt"


def is_public(name):
    return not name.startswith("_") or name in ("__init__", "__call__", "__len__", "__getitem__")


def parameters(name, arguments):
    """A line for each, so that one with a default can be added."""
    ordered = arguments.posonlyargs + arguments.args
    defaults = [None] * (len(ordered) - len(arguments.defaults)) + arguments.defaults
    places = [f"#{i} " for i in range(len(ordered))] + [""] * len(arguments.kwonlyargs)
    every = zip(
        places, ordered + arguments.kwonlyargs, defaults + arguments.kw_defaults, strict=True
    )
    for place, argument, default in every:
        if argument.arg not in ("self", "cls") and is_public(argument.arg):
            yield f"{name}({place}{argument.arg}{'=' + ast.unparse(default) if default else ''})"
    yield from [f"{name}(*)"] * bool(arguments.vararg) + [f"{name}(**)"] * bool(arguments.kwarg)


def facts(prefix, nodes, wanted=is_public):
    for node in nodes:
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and wanted(node.name):
            name = f"{prefix}.{node.name}"
            if isinstance(node, ast.ClassDef):
                yield f"{name} is a class"
                yield from facts(name, node.body)
            else:
                is_property = "property" in "".join(map(ast.unparse, node.decorator_list))
                yield f"{name} is a {'property' if is_property else 'function'}"
                yield from parameters(name, node.args)


def public_api():
    # From the source, since the extras cannot be imported without their packages.
    for file in Path(bitgym.__file__).parent.glob("*.py"):
        nodes = ast.parse(file.read_text()).body
        if file.name.startswith("_"):
            yield from facts("bitgym", nodes, bitgym.__all__.__contains__)
        else:
            yield from facts(f"bitgym.{file.stem}", nodes)
    for name in bitgym.__all__:
        yield f"bitgym.{name}"
        item = getattr(bitgym, name)
        if inspect.isclass(item):
            bases = [base for base in item.__mro__[1:] if is_public(base.__name__)]
            yield from (f"bitgym.{name} is a {base.__name__}" for base in bases[:1])
        if dataclasses.is_dataclass(item):
            for i, field in enumerate(dataclasses.fields(item)):
                if is_public(field.name):
                    place = "a field" if field.kw_only else f"field #{i}"
                    yield f"bitgym.{name}.{field.name} is {place}"
    replays = bitgym.Replays(ROOT / "tests/fixtures/v1.bgr")
    with tempfile.TemporaryDirectory() as folder, bitgym.Recording(f"{folder}/a.bgr") as recording:
        games = [kind("lava") for kind in (bitgym.Env, bitgym.VectorEnv, bitgym.Task)]
        for item in (*games, replays, replays[0], recording):
            for name in set(filter(is_public, vars(item))) - {"spec"}:
                yield f"bitgym.{type(item).__name__}.{name} is an attribute"


def test_the_public_api_stays():
    found, promised = set(public_api()), set(PROMISED.read_text().splitlines())
    assert not promised - found, "these are promised, and gone"
    if "BITGYM_BLESS" in os.environ:
        PROMISED.write_text("".join(f"{line}\n" for line in sorted(found)))
    else:
        assert not found - promised, "make these private, or promise them with BITGYM_BLESS=1"
