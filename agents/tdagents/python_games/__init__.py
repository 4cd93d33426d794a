"""Self-play and matches for the games of the Python tier: OpenSpiel's, and users' own."""
