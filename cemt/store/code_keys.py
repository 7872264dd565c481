"""Hashing code with all that it calls, so that a stored entry is made again when its code has changed.

The hash is of the objects in memory, not of files. So it describes the code that would really run, also in
a notebook, and an edit to one function leaves its neighbours' hashes alone. From a function it follows the
globals that the bytecode names, its defaults and its closure; from a class, all of it; and from any other
object, what `pickle` would save. It stops at installed libraries.

A method that is called on an argument is not found, so callers name the classes of the arguments too.
Whatever cannot be followed errs on the side of making again.
"""

import copyreg
import hashlib
import re
import sys
from collections.abc import Callable, Container, Iterable, Mapping
from contextlib import suppress
from enum import Enum
from functools import cached_property
from pathlib import Path
from secrets import token_hex
from threading import Lock, RLock
from types import CellType, FunctionType, MappingProxyType, ModuleType
from typing import Any, NamedTuple

import numpy as np
import regex

from cemt.files.digests import file_digest
from cemt.labels.plugin_calls import IMPORT_TIME
from cemt.plugins import module_of
from cemt.store.bytecode import Import, read_bytecode
from cemt.store.module_files import (
    cemt_sources,
    installed_plugin_packages,
    is_installed,
    modules_imported,
    package_of,
)

_PLAIN = {type(None), bool, int, float, complex, str, bytes, type(...), range}  # Their `repr` says all.
_LOCKS = type(Lock()), type(RLock())
# These say how work is run and shown, and have no part in its results.
_IGNORED_MODULES = {"cemt.console", "cemt.errors", "cemt.interrupt", "cemt.ops.devices", "cemt.ops.launch"}
_DYNAMIC = {"globals", "eval", "exec", "__import__"}  # What code reaches through these is in no bytecode.
_LARGE_FILE = 1 << 24  # bytes. A larger one is known by its size and time.


class _Node(NamedTuple):
    """One object's own part of a hash, and the objects that it refers to."""

    label: Any  # plain values
    children: Iterable[Any] = ()
    plugin_module: str | None = None  # the module of a function that is not cemt's
    is_opaque: bool = False  # whether the object has a state that cannot be read


class CodeKeys:
    """Hashes code as it is when first asked for. A run has one of these, so the next run sees any change."""

    def __init__(self) -> None:
        self._lock = RLock()
        self._keys: dict[tuple[int, ...], tuple[str, object]] = {}  # with the roots, which keeps their ids
        self._walkers: dict[frozenset[str], _Walker] = {}

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return CodeKeys, ()

    def __call__(self, *roots: Any) -> str:
        """Hash functions, classes or other objects, with all that they reach."""
        ids = tuple(map(id, roots))
        with self._lock:
            if ids not in self._keys:
                plugins = {package_of(module_of(root)) for root in roots if callable(root)}
                plugins -= {"cemt", "builtins"}
                packages = frozenset({"cemt", *plugins, *(installed_plugin_packages() if plugins else ())})
                walker = self._walkers.setdefault(packages, _Walker(packages))
                self._keys[ids] = walker.digest(roots), roots
            return self._keys[ids][0]


class _Walker:
    """Walks from objects to those that they refer to. It enters `packages` even where they are installed."""

    def __init__(self, packages: frozenset[str]) -> None:
        self._is_followed = dict.fromkeys(packages, True)
        self._nodes: dict[int, tuple[_Node, object]] = {}  # with the object, which keeps its id
        self._unique = token_hex()  # makes a hash that no other run has

    def digest(self, roots: Iterable[Any]) -> str:
        """Hash the graph in depth-first order. An object that was seen before is written as its number."""
        parts = [str(sys.version_info[:2])]
        numbers: dict[int, str] = {}
        plugin_modules, has_opaque, waiting = set(), False, [list(roots)]
        while waiting:
            value = waiting.pop()
            if id(value) in numbers:
                parts.append(numbers[id(value)])
                continue
            if type(value) not in (tuple, frozenset):  # Whether equal ones are one object is chance.
                numbers[id(value)] = str(len(numbers))
            node = self._node(value)
            parts.append(node.label)
            waiting += node.children
            plugin_modules.add(node.plugin_module)
            has_opaque |= node.is_opaque
        if has_opaque:  # Such as a model that a C library has loaded: the source says how it was made.
            parts += map(self._source_of, sorted(filter(None, plugin_modules | self._holders(numbers))))
        return _hash("\n".join(parts))[:32]

    def _holders(self, ids: Container[int]) -> set[str]:
        """Return the user's modules that have one of these objects in a variable."""
        return {
            name
            for name, module in list(sys.modules.items())
            if isinstance(module, ModuleType) and package_of(name) != "cemt" and self._follows(name)
            for value in list(vars(module).values())
            if id(value) in ids and not isinstance(value, ModuleType | FunctionType | type)
        }

    def _node(self, value: Any) -> _Node:
        if id(value) not in self._nodes:
            try:
                node = self._describe(value)
                children = list(node.children)
            except Exception:  # Objects refuse to be pickled in all sorts of ways.
                children = [type(value), getattr(value, "__dict__", None)]
                node = _Node("opaque", is_opaque=True)
            # Plain values join the label, which leaves fewer objects to walk.
            plain = [repr(child) if type(child) in _PLAIN else None for child in children]
            others = [child for child in children if type(child) not in _PLAIN]
            self._nodes[id(value)] = node._replace(label=repr((node.label, plain)), children=others), value
        return self._nodes[id(value)][0]

    def _follows(self, module: str | None) -> bool:
        package = package_of(module or "__main__")
        if package not in self._is_followed:
            self._is_followed[package] = not is_installed(package)
        return self._is_followed[package] and module not in _IGNORED_MODULES

    def _describe(self, value: Any) -> _Node:
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, type):
            return self._class(value)
        if isinstance(value, ModuleType):
            return self._module(value)
        if type(value) in (tuple, list):
            return _collection(type(value).__name__, list(value))
        if type(value) in (dict, MappingProxyType):
            return _collection("dict", [part for item in list(value.items()) for part in item])
        if type(value) in (set, frozenset):
            return _collection("set", sorted(value, key=self._sorting_key))
        return self._object(value)

    def _sorting_key(self, value: Any) -> str:
        return repr(value if type(value) in _PLAIN else self._node(value).label)

    def _function(self, function: FunctionType) -> _Node:
        code, module = function.__code__, function.__globals__.get("__name__", "__main__")
        closure = [_content(cell) for cell in function.__closure__ or ()]
        if not self._follows(module):  # A library's decorator may have wrapped the user's function.
            return _Node((module, code.co_qualname), closure)
        bytecode, is_cemt = read_bytecode(code), package_of(module) == "cemt"
        children = [function.__defaults__, function.__kwdefaults__, vars(function) or None, *closure]
        for path in bytecode.globals:
            if not is_cemt and (path[0] in _DYNAMIC or "import_module" in path):
                children.append(self._unique)
            else:
                children.append(self._resolve(function.__globals__, path))
        children += [self._imported(function.__globals__, statement) for statement in bytecode.imports]
        return _Node(bytecode.digest, children, None if is_cemt else module)

    def _resolve(self, namespace: Mapping[str, Any], path: tuple[str, ...]) -> Any:
        """Return the global that a path starts with, or the member of a module that it goes on to."""
        value = namespace.get(path[0])
        for attribute in path[1:]:
            if not (isinstance(value, ModuleType) and self._follows(value.__name__)):
                break
            value = getattr(value, attribute, None)
        return value

    def _imported(self, namespace: dict[str, Any], statement: Import) -> Any:
        """Return what an import inside a function takes. cemt's may need a GPU, so their files stand in."""
        module, names = statement.module, statement.names
        if not statement.level and not self._follows(module):
            return None
        if package_of(namespace.get("__name__", "")) == "cemt":
            return cemt_sources(modules_imported(module, names)) if package_of(module) == "cemt" else None
        try:
            imported = __import__(module, namespace, None, names, statement.level)
        except Exception:
            return self._unique
        return [getattr(imported, name, None) for name in names] if names else imported

    def _class(self, cls: type) -> _Node:
        label = cls.__module__, cls.__qualname__
        if not self._follows(cls.__module__):
            return _Node(label)
        members = {
            name: member
            for name, member in list(vars(cls).items())
            if not re.fullmatch(r"_.*_|_abc_impl", name)  # Python's book-keeping, but for special methods
            or isinstance(member, FunctionType | classmethod | staticmethod | property)
        }
        constants = dict(cls.__members__) if issubclass(cls, Enum) else None
        return _Node(label, [cls.__bases__, type(cls), members, constants])

    def _module(self, module: ModuleType) -> _Node:
        """Describe a module that is used as a whole, and not just for members that the bytecode names."""
        name = module.__name__
        if not self._follows(name):
            return _Node(name)
        if package_of(name) == "cemt":
            return _Node(cemt_sources([name]))
        members = {key: value for key, value in list(vars(module).items()) if not re.fullmatch("__.*__", key)}
        return _Node(name, [members], name)

    def _object(self, value: Any) -> _Node:
        cls = type(value)
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return _Node((str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).hexdigest()))
        if isinstance(value, re.Pattern | regex.Pattern):
            return _Node((cls.__module__, value.pattern, int(value.flags)))
        if isinstance(value, Enum):
            return _Node(value.name, [cls, value.value])
        if isinstance(value, Path):
            return _Node(_file_state(value))
        if isinstance(value, property):
            return _Node("property", [value.fget, value.fset])
        if isinstance(value, cached_property):
            return _Node("cached_property", [value.func])
        if isinstance(value, _LOCKS):
            return _Node("lock")
        if not self._follows(cls.__module__) and hasattr(
            value, "__wrapped__"
        ):  # a kernel, or a cached function
            return _Node(cls.__qualname__, [value.__wrapped__, getattr(value, "targetoptions", None)])
        if package_of(cls.__module__) == "torch" and hasattr(value, "detach"):  # Its pickle holds an address.
            with suppress(TypeError):
                return _Node("tensor", [value.detach().cpu().numpy()])
        return self._as_pickled(value)

    def _as_pickled(self, value: Any) -> _Node:
        reducer: Callable[[Any], Any] | None = copyreg.dispatch_table.get(type(value))
        reduced = reducer(value) if reducer else value.__reduce_ex__(4)
        if isinstance(reduced, str):  # It is known by its name, as a compiled function is.
            module = getattr(value, "__module__", None) or type(value).__module__
            is_plugin = self._follows(module) and package_of(module) != "cemt"
            return _Node((module, reduced, self._source_of(module) if is_plugin else None))
        function, arguments, state, items, pairs = (*reduced, None, None, None)[:5]
        return _Node(
            "object", [type(value), function, arguments, state, list(items or ()), dict(pairs or ())]
        )

    def _source_of(self, module: str) -> str:
        """Hash a module's file. If it has none, or it may have changed since the import, never match."""
        file = getattr(sys.modules.get(module), "__file__", None)
        is_current = file and Path(file).is_file() and Path(file).stat().st_mtime < IMPORT_TIME
        return file_digest(file) if file and is_current else self._unique


def _collection(kind: str, items: list[Any]) -> _Node:
    """Describe a container. One of plain values alone, such as a word list, is hashed in one step."""
    if set(map(type, items)) <= _PLAIN:
        return _Node((kind, _hash(repr(items))))
    return _Node(kind, items)


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()


def _content(cell: CellType) -> Any:
    with suppress(ValueError):  # The variable has no value yet.
        return cell.cell_contents
    return None


def _file_state(path: Path) -> object:
    """Describe a path by the file that it leads to, so that editing a feature's word list counts too."""
    if not path.is_file():
        return str(path)
    status = path.stat()
    return path.name, (status.st_size, status.st_mtime_ns) if status.st_size > _LARGE_FILE else file_digest(
        path
    )
