"""Log lines: parsing, clocks, the store and its filter. Nothing here does I/O."""
