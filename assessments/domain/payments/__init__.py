"""Who is owed what. Exclusion from analysis plays no part, and no money moves."""
