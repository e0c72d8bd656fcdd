"""Where runs live. A source does all I/O with its platform, and judges nothing."""
