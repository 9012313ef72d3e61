"""What runs a learner against a real system: checked calls, logs, files and insight."""
