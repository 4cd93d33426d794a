"""The command line. It parses, calls tdagents and tdenvs, and shows the result."""
