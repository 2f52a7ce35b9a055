#!/usr/bin/env python3
"""Times `cider attribute evaluate`: 36 combinations, 1,000 traces, 19 alphas and 100 splits.

usage: benches/attribution.py PATH_TO_CIDER [DIR_TO_KEEP_THE_RESULTS]
"""

import json
import math
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def simulated_trace(draws):
    """Five to twelve steps, of which the error tends to get the highest value."""
    steps = draws.randint(5, 12)
    error = draws.randrange(steps)
    weights = [math.exp(0.7 * draws.random() + 0.3 * (step == error)) for step in range(steps)]
    return {"probability": [weight / sum(weights) for weight in weights], "true_fail": error}


with tempfile.TemporaryDirectory() as scratch:
    out = Path(sys.argv[2] if len(sys.argv) > 2 else scratch)
    out.mkdir(parents=True, exist_ok=True)
    traces, draws = out / "node_results-simulated.jsonl", random.Random(1)
    traces.write_text("".join(json.dumps(simulated_trace(draws)) + "\n" for _ in range(1000)))
    start = time.perf_counter()
    command = [sys.argv[1], "attribute", "evaluate", traces, "--trials", "100", "--out", out]
    subprocess.run(command, check=True)
    print(f"{time.perf_counter() - start:.2f} s")
