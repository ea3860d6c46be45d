"""The expert on vectors."""
