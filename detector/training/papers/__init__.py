"""What the trainers of the two papers share."""
