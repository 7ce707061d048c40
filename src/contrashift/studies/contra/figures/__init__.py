"""The Contra+ figures, each a function from result tables to a matplotlib figure."""
