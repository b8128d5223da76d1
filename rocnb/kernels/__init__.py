"""Compiled loops. They know only arrays, release the GIL, and check nothing."""
