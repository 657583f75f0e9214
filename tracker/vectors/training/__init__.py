"""Training models: settings, corpus preparation, the trainers."""
