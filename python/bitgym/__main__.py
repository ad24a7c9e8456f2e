"""The `bitgym` command."""

import os
import signal
import subprocess
import sys

from . import _native, _trainer


def main() -> int:
    """Run the command line, and return its exit code."""
    words = sys.argv[1:]
    # Python's handler would only run once the command has returned.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    name = next((word for word in words if not word.startswith("-")), None)
    wants_help = not {"-h", "--help"}.isdisjoint(words)
    if name not in ("train", "check-device") or wants_help or not _trainer.is_installed():
        return _native.run_command(["bitgym", *words])
    try:
        binary, variables = _trainer.prepare()
    except (ImportError, RuntimeError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    if sys.platform != "win32":
        os.execve(binary, [binary, *words], variables)
    # Windows has no `exec`. Ctrl-C reaches the child too, which saves and then ends.
    signal.signal(signal.SIGINT, lambda *_: None)
    return subprocess.run([binary, *words], env=variables, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
