"""Running agents on paths, and judging them against the oracle."""
