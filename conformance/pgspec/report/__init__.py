"""Renders verdicts as a mail draft, a page of HTML and JUnit XML. See docs/reports.md."""
