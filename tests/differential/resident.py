"""Runs a Python command many times, each in a fork of one process that has already imported it.

Importing takes most of a short run of pip, Poetry or wheelguard. As a script, this file is that process.
"""

import contextlib
import gc
import importlib
import json
import os
import signal
import subprocess
import sys
import traceback

TIMEOUT = 120


class Resident:
    """`entry` is `module:function`, as in a console script. Imports see `env`, and not a run's own."""

    def __init__(self, python, entry, env, cwd):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self._process = subprocess.Popen([python, "-P", __file__, entry], env=env, cwd=cwd, **pipes)

    def run(self, command, env, cwd, log):
        """The exit code and the CPU seconds. Both outputs go to the file `log`."""
        print(json.dumps([command, env, str(cwd), str(log)]), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())

    def close(self):
        self._process.communicate()


def _run_here(main, command, env, cwd, log):
    signal.alarm(TIMEOUT)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    output = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    os.dup2(output, 1)
    os.dup2(output, 2)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = command
    try:
        code = main()
    except SystemExit as stop:
        code = stop.code
    except BaseException:
        traceback.print_exc()
        code = 70
    sys.stdout.flush()
    sys.stderr.flush()
    return code if isinstance(code, int) else int(code is not None)


def _serve(entry):
    module, _, function = entry.partition(":")
    main = getattr(importlib.import_module(module), function)
    tried, spent = set(), 0.0
    for line in sys.stdin:
        reading, writing = os.pipe()
        gc.freeze()
        if not (child := os.fork()):
            code = _run_here(main, *json.loads(line))
            with open(writing, "w") as pipe:
                pipe.write(" ".join(sys.modules))
            os._exit(code)
        os.close(writing)
        with open(reading) as pipe:
            imported = pipe.read().split()
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        for name in imported:
            if name not in tried and "__main__" not in name:
                tried.add(name)
                with contextlib.suppress(Exception):
                    importlib.import_module(name)
        before, spent = spent, sum(os.times()[:4])
        print(json.dumps([code, spent - before]), flush=True)


if __name__ == "__main__":
    _serve(sys.argv[1])
