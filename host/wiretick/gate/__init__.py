"""All that judges a run: its limits, its baseline of earlier nights, and the verdict."""
