"""Recorded footage and pictures in bulk: finding, resuming, joining, and the exports."""
