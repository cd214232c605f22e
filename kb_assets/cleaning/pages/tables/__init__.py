"""Finds the tables on a page, from its words and its drawing. docs/pdf.md explains the method."""
