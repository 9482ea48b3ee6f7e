"""The figures behind the pages that watch a study."""
