"""Every feature through the command, Python and the app, beside its fastest peer."""
