"""The tests. Each folder mirrors a package or a part of the source."""
