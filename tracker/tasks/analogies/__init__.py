"""Word analogies: methods, the scoring kernel, outcomes, geometry."""
