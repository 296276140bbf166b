"""Training the models. Nothing here is imported to detect."""
