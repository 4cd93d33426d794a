"""One module for each command. Heavy imports wait inside the command, to keep --help quick."""
