"""What is plausible, given what is remembered."""
