"""Rows as dense vectors: from a column of them, or from a sentence encoder."""
