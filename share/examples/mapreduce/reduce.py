#!/usr/bin/env python3
"""Adds up the values of each key. Lines come sorted, so those of one key are together."""

import sys
from itertools import groupby
from operator import itemgetter

pairs = (text.split("\t") for text in sys.stdin)
for word, same in groupby(pairs, itemgetter(0)):
    print(word, sum(int(count) for _, count in same))
