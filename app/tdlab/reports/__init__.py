"""The review of match files, for the terminal, as JSON and as a page."""
