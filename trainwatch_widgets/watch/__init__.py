"""The machinery behind `Job`: find the run, gather from its sources, and keep doing so."""
