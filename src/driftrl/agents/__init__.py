"""Agents: compiled learners, their parts, and the recipes that name them."""
