"""Environments made from a seed."""
