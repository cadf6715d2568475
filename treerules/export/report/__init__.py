"""A model for people to read: the HTML report, its drawing, DOT and Markdown."""
