"""The final model, used on other data: to predict, or to be assessed."""
