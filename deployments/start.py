"""The `fdacore` program: it catches a Ctrl-C that comes while the command line is imported."""

import sys


def main() -> int:
    try:
        from fdacore.deployments import cli
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 1
    return cli.main()
