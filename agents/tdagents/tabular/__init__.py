"""Planning and TD learning with one row of a table per state."""
