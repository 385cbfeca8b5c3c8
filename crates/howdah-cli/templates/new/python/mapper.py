#!/usr/bin/env python3
"""Reads lines of input, and prints `key<TAB>value` lines."""

import sys

for line in sys.stdin:
    for word in line.split():
        print(f"{word}\t1")
