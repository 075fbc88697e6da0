"""One file for each screen. They open each other through the messages in `navigation`."""
