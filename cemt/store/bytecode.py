"""What a function's bytecode says: a hash of its instructions, and the globals and modules that it names."""

import dis
import hashlib
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from types import CodeType

_EXTENDED_ARG, _IMPORT_NAME = dis.opmap["EXTENDED_ARG"], dis.opmap["IMPORT_NAME"]
# By operation, how far its argument is shifted from an index into `co_names`.
_LOADS_GLOBAL = {dis.opmap["LOAD_GLOBAL"]: 1, dis.opmap["LOAD_NAME"]: 0}
_LOADS_ATTRIBUTE = {dis.opmap["LOAD_ATTR"]: int(sys.version_info >= (3, 12))}
if sys.version_info < (3, 12):
    _LOADS_ATTRIBUTE[dis.opmap["LOAD_METHOD"]] = 0


@dataclass(frozen=True)
class Import:
    """An import statement inside a function, as the arguments of `__import__`."""

    module: str
    names: tuple[str, ...]
    level: int


@dataclass(frozen=True)
class Bytecode:
    """A summary of a function, with the functions and comprehensions inside it."""

    digest: str  # It ignores comments, line numbers and the file's name.
    globals: tuple[tuple[str, ...], ...]  # each with the attributes read from it, as in ("np", "log")
    imports: tuple[Import, ...]


@lru_cache(1 << 13)
def read_bytecode(code: CodeType) -> Bytecode:
    """Summarise a function's code object."""
    inner = [read_bytecode(constant) for constant in code.co_consts if isinstance(constant, CodeType)]
    constants = [_constant(constant) for constant in code.co_consts]
    signature = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags
    names = code.co_names, code.co_varnames, code.co_freevars, code.co_cellvars
    text = repr((signature, names, constants)).encode(errors="backslashreplace")
    return Bytecode(
        hashlib.sha256(code.co_code + code.co_exceptiontable + text).hexdigest(),
        tuple(dict.fromkeys([*_globals(code), *(path for part in inner for path in part.globals)])),
        (*_imports(code), *(statement for part in inner for statement in part.imports)),
    )


def _constant(value: object) -> object:
    """Return a constant in a form whose `repr` is the same in every process."""
    if isinstance(value, CodeType):
        return read_bytecode(value).digest
    if isinstance(value, frozenset):
        return {"set": sorted(repr(_constant(item)) for item in value)}
    return tuple(map(_constant, value)) if isinstance(value, tuple) else value


def _globals(code: CodeType) -> list[tuple[str, ...]]:
    """Decode the instructions by hand, since `dis` would take a second for all the features."""
    paths: list[tuple[str, ...]] = []
    instructions, high_bits, after_global = code.co_code, 0, False
    for operation, low_bits in zip(instructions[::2], instructions[1::2], strict=True):
        if not operation:  # the interpreter's cache for the instruction before
            continue
        argument = high_bits | low_bits
        high_bits = argument << 8 if operation == _EXTENDED_ARG else 0
        if operation in _LOADS_GLOBAL:
            paths.append((code.co_names[argument >> _LOADS_GLOBAL[operation]],))
            after_global = True
        elif after_global and operation in _LOADS_ATTRIBUTE:
            paths[-1] += (code.co_names[argument >> _LOADS_ATTRIBUTE[operation]],)
        elif operation != _EXTENDED_ARG:
            after_global = False
    return paths


def _imports(code: CodeType) -> Iterator[Import]:
    if _IMPORT_NAME in code.co_code[::2]:
        steps = [step for step in dis.get_instructions(code) if step.opcode != _EXTENDED_ARG]
        for level, names, step in zip(steps, steps[1:], steps[2:], strict=False):
            if step.opcode == _IMPORT_NAME:
                yield Import(step.argval, names.argval or (), level.argval)
