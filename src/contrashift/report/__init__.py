"""Shows result tables as text, LaTeX, figures and an HTML page."""
