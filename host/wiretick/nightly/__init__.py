"""A plan that is run each night, and the history of its results."""
