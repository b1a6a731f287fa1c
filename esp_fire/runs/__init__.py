"""Run configuration, run directories, checkpoints and controller files."""
