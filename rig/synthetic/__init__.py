"""Seeded runs and nights whose truth is known. The tests and the benchmarks share them."""
