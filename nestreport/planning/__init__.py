"""Rows, response, lags, candidates and splits, all checked before any fit."""
