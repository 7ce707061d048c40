"""The report: one self-contained page, and a short summary in Markdown."""
