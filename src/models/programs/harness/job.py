"""Runs the job on standard input, and reports how it ended.

A job is prepared before its time starts to count. The harness then prints one byte, runs the job,
and prints a marker with a report in JSON. Code that exits early leaves no report.
"""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable
from typing import Any

from harness import limits


def main(prepare: Callable[[dict[str, Any]], Callable[[], dict[str, str]]]) -> None:
    job = json.load(sys.stdin)
    limits.confine(job.pop("nonce"))
    limits.show_one_core()
    limits.fix_seeds()
    marker = job.pop("marker")
    process = os.getpid()
    output = os.dup(1)

    # Nothing may be printed before the first byte.
    os.dup2(2, 1)
    run = prepare(job)
    os.write(output, b"+")
    os.dup2(output, 1)
    os.dup2(output, 2)

    # The code could replace these.
    write = os.write
    as_json = json.JSONEncoder().encode
    try:
        report = run()
        if os.getpid() == process:
            write(output, f"{marker}{as_json(report)}\n".encode())
    finally:
        # Threads that the code left behind must not keep the job going.
        os._exit(0)


def print_error(error: BaseException) -> None:
    """Prints its traceback from the first frame that is not the harness's own."""
    import traceback

    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename == "<harness>":
        frames = frames.tb_next
    traceback.print_exception(type(error), error, frames)
