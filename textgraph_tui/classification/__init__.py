"""Label spaces, decision thresholds, calibration and metrics."""
