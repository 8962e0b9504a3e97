"""Running a config: the Runner, hooks, model files, and what MMEngine needs on current torch."""
