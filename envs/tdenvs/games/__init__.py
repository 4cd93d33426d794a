"""Two-player games with compiled rules, and everything that is written once for all of them."""
