"""The `manychain` command, as the package installs it."""

import signal
import sys

from manychain import _native


def main() -> None:
    # Python's own handler would hold Ctrl-C back until the command had finished.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.command(["manychain", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
