"""Questions about saved runs. The command line and the TUI both ask them here."""
