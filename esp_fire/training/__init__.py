"""The evaluator, the curriculum and the training loops."""
