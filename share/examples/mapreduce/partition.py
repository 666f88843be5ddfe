#!/usr/bin/env python3
"""Sends keys that start with a letter up to G to the first reducer, and the rest to the second."""

import sys

last = 0 if sys.argv[1:] == ["1"] else 1
sys.stdout.writelines(f"{0 if text[:1].upper() <= 'G' else last}\n" for text in sys.stdin)
