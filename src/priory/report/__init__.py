"""Results for people to read: terminal tables, plots and the HTML page."""
