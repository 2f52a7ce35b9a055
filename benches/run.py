#!/usr/bin/env python3
"""Measures the figures of docs/benchmarks.md."""

import argparse
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import bill
import commands
import features
import growth
import memory
import speed
import storage


def absolute(path: str) -> Path:
    return Path(path).resolve()


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("cider", type=absolute, help="a release build")
parser.add_argument("names", nargs="*", help="the benchmarks to run; all unless given")
parser.add_argument("--earlier", type=absolute, help="another build, for `scale` to alternate with")
arguments = parser.parse_args()

BENCHMARKS: dict[str, Callable[[Path], str]] = {
    "bill": bill.bill,
    "flex": bill.flex,
    "long_questions": bill.long_questions,
    "check": speed.check,
    "latency": speed.latency,
    "study": speed.study,
    "attribution": speed.attribution,
    "viewer": speed.viewer,
    "selection": growth.selection,
    "straggler": growth.straggler,
    "replies": growth.replies,
    "ring": growth.ring,
    "samples": growth.samples,
    "cells": growth.cells,
    "chain": growth.chain,
    "fit": growth.fit,
    "recorded": growth.recorded,
    "features": features.features,
    "storage": storage.storage,
    "commands": commands.commands,
    "memory": memory.memory,
    # Last, since the disk stays busy with its files for a while.
    "scale": lambda cider: speed.scale(cider, arguments.earlier),
}

for name in arguments.names or BENCHMARKS:
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        print(f"{name}: {BENCHMARKS[name](arguments.cider)}", flush=True)
