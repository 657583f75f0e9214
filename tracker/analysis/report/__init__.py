"""The report: its sections, and the HTML page that holds them."""
