#!/usr/bin/env python3
"""Add up the counts of each word. The lines of one word arrive together."""

import sys


def main() -> None:
    write = sys.stdout.buffer.write
    current, total = None, 0
    for line in sys.stdin.buffer:
        word, _, count = line.partition(b"\t")
        if word != current:
            if current is not None:
                write(b"%s\t%d\n" % (current, total))
            current, total = word, 0
        total += int(count)
    if current is not None:
        write(b"%s\t%d\n" % (current, total))


if __name__ == "__main__":
    main()
