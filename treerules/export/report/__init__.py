"""A model for people to read: the HTML report, its drawing, DOT and Markdown."""

from treerules.export.report.graphs import to_dot, to_svg
from treerules.export.report.markdown import to_markdown
from treerules.export.report.page import notebook_html, to_html

__all__ = ["notebook_html", "to_dot", "to_html", "to_markdown", "to_svg"]
