"""Sets the sandbox's limits, and hides what differs between machines and between runs."""

from __future__ import annotations

import _thread
import os
import random
import resource

STACK_BYTES = 8 << 20
LIMITS = {
    resource.RLIMIT_AS: 1 << 30,
    resource.RLIMIT_STACK: STACK_BYTES,
    resource.RLIMIT_NPROC: 16,
    resource.RLIMIT_FSIZE: 64 << 20,
    resource.RLIMIT_NOFILE: 64,
    resource.RLIMIT_CORE: 0,
}
# Users that belong to nobody. Each job takes one, since processes are counted by user.
SPARE_USERS = range(61184, 65520)


def confine(nonce: int) -> None:
    if os.getuid() == 0:
        user = SPARE_USERS[nonce % len(SPARE_USERS)]
        os.setgroups([])
        os.setgid(user)
        os.setuid(user)
    for kind, limit in LIMITS.items():
        hard = resource.getrlimit(kind)[1]
        allowed = limit if hard == resource.RLIM_INFINITY else min(limit, hard)
        resource.setrlimit(kind, (allowed, allowed))
    _thread.stack_size(STACK_BYTES)


def show_one_core() -> None:
    """A pool with a worker for each core would pass the limits only on a large machine."""
    vars(os).update(
        cpu_count=lambda: 1,
        process_cpu_count=lambda: 1,
        sched_getaffinity=lambda _process: {0},
    )


def fix_seeds() -> None:
    """Seeds `random`, and the source from which numpy and new generators take their seeds."""
    entropy = random.Random(0)
    set_seed = random.Random.seed

    def random_bytes(size: int) -> bytes:
        return entropy.getrandbits(8 * size + 8).to_bytes(size + 1, "big")[:size]

    def seed(generator: random.Random, a: int | None = None, version: int = 2) -> None:
        set_seed(generator, entropy.getrandbits(64) if a is None else a, version)

    setattr(random.Random, "seed", seed)  # noqa: B010
    vars(os).update(urandom=random_bytes)
    vars(random).update(_urandom=random_bytes, seed=vars(random)["_inst"].seed)
    random.seed(0)
