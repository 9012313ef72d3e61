"""Choosing actions against a forecast, by dynamic programming on tables of a step function."""
