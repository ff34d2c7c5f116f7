"""The searches, and their results."""
