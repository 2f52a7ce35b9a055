"""Loads the harness and runs a job. The arguments are each module's name and bytecode."""

import marshal
import sys
import types

names = sys.argv[1::2]
bytecodes = sys.argv[2::2]
del sys.argv[1:]
sys.path.remove("")

for name, bytecode in zip(names, bytecodes):
    module = types.ModuleType(name)
    sys.modules[name] = module
    exec(marshal.loads(bytes.fromhex(bytecode)), vars(module))  # noqa: S102

main = sys.modules["harness.job"].main
prepare = sys.modules[names[-1]].prepare
for name in names:
    del sys.modules[name]
main(prepare)
