"""Results for people: terminal tables, plots and HTML."""
