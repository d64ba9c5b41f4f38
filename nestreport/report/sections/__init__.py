"""One module for each section: a function from the `Source` to its blocks."""
