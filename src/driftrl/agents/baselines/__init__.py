"""Model-free learners and fixed references."""
