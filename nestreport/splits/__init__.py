"""Split schemes, and the sets of rows they make."""
