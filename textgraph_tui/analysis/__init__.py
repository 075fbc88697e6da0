"""Questions about saved runs. Every front end asks them of an `open_run.OpenRun`."""
