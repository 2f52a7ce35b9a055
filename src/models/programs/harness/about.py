"""Runs once, outside the sandbox: says where Python is, and compiles the harness's modules.

The arguments are each module's name and source. Compiling them for each job would take as long as
most jobs do.
"""

import json
import marshal
import os
import sys

bytecode = {}
for name, source in zip(sys.argv[1::2], sys.argv[2::2]):
    bytecode[name] = marshal.dumps(compile(source, "<harness>", "exec")).hex()

about = {
    "executable": sys.executable,
    "prefixes": [sys.prefix, sys.base_prefix],
    "is_root": os.getuid() == 0,
    "bytecode": bytecode,
}
print(json.dumps(about))
