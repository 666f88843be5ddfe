#!/usr/bin/env python3
"""Gives each word of the input as a key, with the value 1."""

import sys

sys.stdout.writelines(f"{word}\t1\n" for text in sys.stdin for word in text.split())
