"""Compiled act/observe machines."""
