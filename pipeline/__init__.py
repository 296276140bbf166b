"""Video in, appearances of faces out."""
