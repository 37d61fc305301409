"""The path around every learner: choose a likelihood, prepare the target, fit, wrap, diagnose."""
