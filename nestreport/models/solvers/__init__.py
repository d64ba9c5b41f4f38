"""The numerics of linear models: arrays in, arrays out."""
