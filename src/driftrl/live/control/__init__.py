"""The Controller: a learner that works with a System's named readings, guarded by a rule."""
