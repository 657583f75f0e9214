"""Figures as lists of plain marks, laid out once and written as SVG or PNG."""
