"""Metric points: readers for the stores that hold them, the series, and what is drawn of them."""
