"""The machine code of a user's class: its methods, and the functions that they call."""

import contextlib
import types as python
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import errors
from numba.core.compiler_lock import global_compiler_lock
from numba.core.dispatcher import Dispatcher

from regretlab._base import RegretlabError
from regretlab._native.fields import in_words
from regretlab._native.helpers import jitted
from regretlab._native.instances import (
    CLEAR,
    READ,
    WRITE,
    Getter,
    Instance,
    exchange,
    exchanger,
    instance_at,
    method_type,
)
from regretlab._native.pipeline import Pipeline
from regretlab._native.reasons import explain
from regretlab._native.structs import Struct, StructType
from regretlab._native.tracing import Site

_OPTIONS = {"error_model": "numpy", "_nrt": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_STEP = (types.int64, types.int64, types.int64, types.float64, types.int64)
compiler_lock = global_compiler_lock  # Numba's tables of types are not safe among threads


class Program:
    """`plan` and `observe`, compiled for attributes of given types.

    Args:
        classes: where methods are looked up, in order.
        fields: the type of each attribute. Those in `rebound` may be assigned.
        unusable: for other attributes, why they cannot be used.

    Attributes:
        reads: the entries of named tuples that the code reads.
        policy_axes: of the array that `plan` returns.
    """

    def __init__(
        self,
        classes: list[type],
        fields: Mapping[str, Any],
        rebound: Collection[str],
        unusable: Mapping[str, str],
    ) -> None:
        self.name, self.reads = classes[0].__name__, set[str]()
        self.kind = Instance(self.name, fields, rebound, self._member)
        self.classes, self._unusable = classes, unusable
        self.constants: list[Any] = []
        self._functions: dict[Any, Any] = {}
        self.failures: list[tuple[Site, str]] = []  # callees first
        self._pipeline = type("Pipeline", (Pipeline,), {"program": self})
        self._entries: dict[str, tuple[int, Any]] = {}
        with self._explaining():
            self._plan, self._observe = self._method("plan"), self._method("observe")
            self._policy = self._result(self._plan)
            self._result(self._observe, *_STEP)
        policy = self._policy
        if not isinstance(policy, types.Array) or policy.ndim not in (2, 3) or policy.dtype in types.complex_domain:
            code = self._plan.py_func.__code__
            raise RegretlabError(
                f"plan() returns {in_words(policy)}; it must return an array of (H, S) actions or (H, S, A) "
                f"probabilities.\n  in {Site(self._plan.__qualname__, code.co_filename, code.co_firstlineno)}"
            )
        self.policy_axes: int = policy.ndim

    def entries(self, accept: Any, x: Struct) -> tuple[int, int]:
        """The addresses of two kernels that take `x`, which has the instance's address as `x.agent`.

        The first plans, and passes the policy to the kernel `accept(x, policy)`. If that returns False, it raises, and
        leaves the policy for `rejected`. The second observes a step.
        """
        plan, observe, instance = self._plan, self._observe, instance_at(self.kind)

        def planning(x: Struct) -> None:
            policy = plan(instance(x.agent))
            if not accept(x, policy):
                exchange(x.rejected, policy, WRITE)
                raise RegretlabError("plan() returned something that is not a policy.")

        def observing(x: Struct, h: int, s: int, a: int, r: float, s_next: int) -> None:
            observe(instance(x.agent), h, s, a, r, s_next)

        for function, rest in ((planning, ()), (observing, _STEP)):
            if function.__name__ not in self._entries:
                entry, signature = numba.njit(function, **_OPTIONS), (StructType(x.layout(False)), *rest)
                entry.compile(signature)
                result = entry.overloads[signature]
                address = result.library.get_pointer_to_function(result.fndesc.llvm_func_name)
                self._entries.setdefault(function.__name__, (address, entry))
        return self._entries["planning"][0], self._entries["observing"][0]

    def rejected(self, address: int) -> np.ndarray:
        """Take the policy that was left at `x.rejected`."""
        like, call = np.empty((0,) * self.policy_axes, str(self._policy.dtype)), exchanger(self._policy).call
        policy = call(address, like, READ).copy()
        call(address, like, CLEAR)
        return policy

    def has(self, function: Any) -> bool:
        return any(function is each for each in self._functions.values())

    def jit(self, function: Any) -> Any:
        """Our copy of a plain function; or of a user's @njit function, since that checks no bounds."""
        if not isinstance(function, Dispatcher):
            return jitted(function, self._decorate, self._functions)
        if function not in self._functions:
            theirs = function.targetoptions
            ours = self._functions[function] = self._decorate(function.py_func, locals=function.locals)
            ours.targetoptions |= {
                "fastmath": theirs.get("fastmath", False),
                "error_model": theirs.get("error_model", "python"),
            }
            if not getattr(function, "_can_compile", True):  # its arguments are converted to declared signatures
                for signature in function.nopython_signatures:
                    ours.compile(signature)
                ours.disable_compile()
        return self._functions[function]

    def _decorate(self, function: Any, **more: Any) -> Any:
        return numba.njit(function, boundscheck=True, pipeline_class=self._pipeline, **_OPTIONS, **more)

    def _lookup(self, name: str) -> Any:
        """A name that `inherited` made is looked up after its class."""
        name, _, start = name.partition(" after ")
        return next((vars(cls)[name] for cls in self.classes[int(start or 0) :] if _defines(cls, name)), None)

    def inherited(self, name: str, cls: type) -> str:
        """What stands for super().name in a method of `cls`."""
        return f"{name} after {self.classes.index(cls) + 1}"

    def _method(self, name: str) -> Any:
        if not isinstance(function := self._lookup(name), python.FunctionType):
            raise RegretlabError(f"{self.name}.{name} must be an ordinary method to be compiled.")
        return self.jit(function)

    def _member(self, name: str) -> Any:
        if name in self._unusable:
            raise errors.TypingError(self._unusable[name])
        found, shown = self._lookup(name), name.partition(" ")[0]
        if isinstance(found, python.FunctionType):
            return method_type(self.kind, self.jit(found))
        if isinstance(found, staticmethod):
            return types.Dispatcher(self.jit(found.__func__))
        if isinstance(found, property):
            return Getter(self.jit(found.fget))
        if found is None:
            raise errors.TypingError(f"self.{shown} does not exist. Give every attribute a first value in __init__.")
        raise errors.TypingError(
            f"self.{shown} is a {type(found).__name__}. Compiled code calls methods, static methods and properties."
        )

    def _result(self, method: Any, *arguments: Any) -> Any:
        typing = method.typingctx
        return types.Dispatcher(method).get_call_type(typing, (self.kind, *arguments), {}).return_type

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except RegretlabError:
            raise
        except Exception as error:  # Numba raises many kinds for code that it cannot take
            raise RegretlabError(f"{self.name} cannot be compiled: {explain(error, self.failures)}") from None


def _defines(cls: type, name: str) -> bool:
    return name in vars(cls) and not getattr(vars(cls)[name], "stands_in", False)
