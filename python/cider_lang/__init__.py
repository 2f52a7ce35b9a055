"""Run `.cider` experiments, and read their results as data frames."""

from ._command import CiderError, Diagnostic
from ._commands import check, compare, open, plan, run, table
from ._run import Run
from ._serve import serve_agent, serve_grader

__all__ = [
    "CiderError",
    "Diagnostic",
    "Run",
    "check",
    "compare",
    "open",
    "plan",
    "run",
    "serve_agent",
    "serve_grader",
    "table",
]
