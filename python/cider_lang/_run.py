"""A run's directory as data frames. pandas is imported late, so that agents start quickly."""

from __future__ import annotations

import html
import os
import sys
import tempfile
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ._command import CiderError, cider

if TYPE_CHECKING:
    from pandas import DataFrame

MANIFEST = "inputs/manifest.json"
FILES_TO_MOVE = ".publishing/publish.json"
NAMES = ["method", "dataset", "claim", "larger", "smaller"]


class Run:
    """Each table is read once, when it is first used. Open a run again to see later results."""

    def __init__(self, directory: str | os.PathLike[str]) -> None:
        self.directory = Path(directory).absolute()
        self._warnings: set[str] = set()
        self._finish_publishing()
        if not (self._is_under_way() or (self.directory / MANIFEST).exists()):
            raise CiderError(f"{directory} is not the directory of a run")

    @cached_property
    def results(self) -> DataFrame:
        """A row for each method, task and seed."""
        return self._export("results")

    @cached_property
    def messages(self) -> DataFrame:
        """A row for each message, with its prompt and its grade."""
        return self._export("messages")

    @cached_property
    def exposures(self) -> DataFrame:
        """A row for each message that a prompt showed."""
        return self._export("exposures")

    @cached_property
    def rewrites(self) -> DataFrame:
        """A row for each call of a `rewrite` and each rewritten message. It may be empty."""
        return self._export("rewrites")

    @cached_property
    def metrics(self) -> DataFrame:
        """Each metric with its interval, by method, dataset and seed."""
        return self._table("aggregate_metrics.csv")

    @cached_property
    def claims(self) -> DataFrame:
        """Each claim's verdict. It is empty if the experiment makes none."""
        return self._table("tables/claims.csv")

    def __repr__(self) -> str:
        return f"Run({str(self.directory)!r})"

    def _repr_html_(self) -> str:
        self._finish_publishing()
        if self._is_under_way():
            cider("report", str(self.directory)).succeeded()
        page = html.escape((self.directory / "report.html").read_text(encoding="utf-8"))
        # The sandbox keeps the page from the notebook, whose scripts can run code.
        frame = 'sandbox="allow-scripts allow-downloads" style="width:100%;height:720px;border:0"'
        return f'<iframe {frame} srcdoc="{page}"></iframe>'

    def _finish_publishing(self) -> None:
        """A run that is ending, or was killed as it ended, has only some of its files in place."""
        if not (self.directory / FILES_TO_MOVE).exists():
            return
        # Any command that opens the run completes the move. This one writes nothing else, and
        # whether it finds anything to compare does not matter.
        finished = cider("compare", "--", str(self.directory), str(self.directory))
        if (self.directory / FILES_TO_MOVE).exists():
            raise finished.error()

    def _is_under_way(self) -> bool:
        return (self.directory / ".partial" / MANIFEST).exists()

    def _export(self, table: str) -> DataFrame:
        import pandas

        with tempfile.TemporaryDirectory() as out:
            finished = cider("export", str(self.directory), f"--out={out}", f"--table={table}")
            for line in finished.succeeded().stderr.splitlines():
                if line.startswith("warning:") and line not in self._warnings:
                    self._warnings.add(line)
                    print(line, file=sys.stderr)
            path = Path(out) / f"{table}.parquet"
            if not path.exists():
                return pandas.DataFrame()
            # Nullable types keep `correct` a boolean where some results have no grade.
            return pandas.read_parquet(path, dtype_backend="numpy_nullable")

    def _table(self, name: str) -> DataFrame:
        import pandas

        self._finish_publishing()
        if not (self.directory / MANIFEST).exists():
            raise CiderError(f"the run in {self.directory} is not finished; resume it with `run`")
        if not (self.directory / name).exists():
            return pandas.DataFrame()
        # A method may be called `NA`, and a dataset `2024`.
        return pandas.read_csv(
            self.directory / name,
            dtype=dict.fromkeys(NAMES, "string"),
            keep_default_na=False,
            na_values=[""],
            float_precision="round_trip",
        )
