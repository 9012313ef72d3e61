"""The most favourable transition law within a confidence set."""
