"""What a learner is given, what it must do and what it may report."""
