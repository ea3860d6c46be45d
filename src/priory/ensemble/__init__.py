"""The default classifier: the registry of experts, and their stacking."""
