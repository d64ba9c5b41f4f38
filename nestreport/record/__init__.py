"""What a run leaves behind: plain data, saved and loaded."""
