"""Validating the CEL expressions in an object."""

from collections.abc import Sequence
from time import thread_time

from minikube_py.api import cel
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.errors import Cause

CPU_SECONDS = 2


class Compiler:
    """Compiles the CEL expressions of one object within one time limit, and collects the errors."""

    def __init__(self, *, allows_bind: bool = False) -> None:
        self._allows_bind = allows_bind
        self.errors: list[Cause] = []
        self.is_exhausted = False
        self._deadline = thread_time() + CPU_SECONDS

    def compile(
        self, path: str, text: str, variables: cel.Variables, result: Sequence[str] = (), *, skips_blank: bool = True
    ) -> cel.Expression | None:
        """Compiles one expression. Blank text is skipped, since only the caller knows whether it is required."""
        if self.is_exhausted or (skips_blank and not text.strip()):
            return None
        if thread_time() > self._deadline:
            self.is_exhausted = True
            self.errors.append(check.forbidden(path, f"the expressions take more than {CPU_SECONDS}s to compile"))
            return None
        try:
            return cel.compile_expression(text, variables, result, allows_bind=self._allows_bind)
        except cel.CompileError as error:
            detail = str(error) if str(error).startswith("must evaluate") else f"compilation failed: {error}"
            self.errors.append(check.invalid(path, text, detail))
            return None
