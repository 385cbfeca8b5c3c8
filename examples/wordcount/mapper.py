#!/usr/bin/env python3
"""Print `word<TAB>1` for each word of the input. Bytes, so any encoding passes through."""

import sys


def main() -> None:
    write = sys.stdout.buffer.write
    for line in sys.stdin.buffer:
        for word in line.split():
            write(word + b"\t1\n")


if __name__ == "__main__":
    main()
