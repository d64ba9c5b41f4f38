"""The shipped examples, as a package so that `nestreport example` works once installed."""
