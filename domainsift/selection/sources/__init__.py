"""Ranking source domains for a target."""
