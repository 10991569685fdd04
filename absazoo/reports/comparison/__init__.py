"""A comparison for people: its results as data, and their tables, figures and page."""
