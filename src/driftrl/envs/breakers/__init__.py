"""Environments built to break the default agent, each in its own way."""
