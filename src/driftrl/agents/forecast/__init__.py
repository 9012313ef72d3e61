"""Learns the law of the outside readings, and plans through a System."""
