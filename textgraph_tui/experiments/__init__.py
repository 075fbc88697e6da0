"""Many runs at once: sweeps, the papers' tables, and trials on Dask."""
