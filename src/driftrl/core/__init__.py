"""What every layer shares: errors, size limits, seeds and named settings."""
