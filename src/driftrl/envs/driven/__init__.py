"""A System and the course of its outside readings, as an environment."""
