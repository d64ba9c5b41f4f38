"""Coded findings: those that stop a study before any fit, and those that warn."""
