"""The first stage: files and cameras in, looks out."""
