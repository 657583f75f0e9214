"""Reading results: statistics, tables, figures, HTML."""
