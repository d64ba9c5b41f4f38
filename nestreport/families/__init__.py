"""One file a family: how its response is read, predicted, scored and checked."""
