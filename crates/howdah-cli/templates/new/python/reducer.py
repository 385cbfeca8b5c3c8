#!/usr/bin/env python3
"""Reads `key<TAB>value` lines, in which those of one key are together."""

import sys
from itertools import groupby

pairs = (line.rstrip("\n").split("\t") for line in sys.stdin)
for word, group in groupby(pairs, key=lambda pair: pair[0]):
    total = sum(int(count) for _, count in group)
    print(f"{word}\t{total}")
