"""The whole database in one file, which SQLite and PostgreSQL can both load."""
