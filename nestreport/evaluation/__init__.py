"""The two loops: tasks, selection, workers and checkpoints."""
