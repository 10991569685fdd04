"""Runs, and what keeps track of them."""
