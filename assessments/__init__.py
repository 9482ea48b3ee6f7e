"""The Django app: banks, studies, sittings and scores."""
