"""Views of numbers and dates."""
