"""OpenSpiel's games (Lanctot et al. 2019). The rules are OpenSpiel's; only features are here."""
