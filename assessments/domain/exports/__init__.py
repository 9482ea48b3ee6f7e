"""A study as files to analyse and publish. They name people by pseudonym alone."""
