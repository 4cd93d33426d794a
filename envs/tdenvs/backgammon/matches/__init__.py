"""Match files: the two-column text that backgammon sites and programs export."""
