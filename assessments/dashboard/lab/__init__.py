"""Banks, calibration, planning and their jobs."""
