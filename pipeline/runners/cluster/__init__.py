"""The Redis runner: decoders, detectors and one sink, on any number of machines."""
