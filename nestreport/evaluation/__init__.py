"""Planning a study, running it, and recording what ran."""
