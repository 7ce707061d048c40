"""The Contra+ paper: its readings, claims and figures."""
