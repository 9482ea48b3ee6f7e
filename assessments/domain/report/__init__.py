"""The report on a study: its forms, the flow of participants, correlations and retest."""
