"""Creating a study and editing its spec."""
