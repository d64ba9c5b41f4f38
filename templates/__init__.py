"""The report templates, shipped as a package so that Jinja finds them once installed."""
