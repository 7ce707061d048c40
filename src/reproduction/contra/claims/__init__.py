"""What the Contra+ paper claims, and the rule that decides each claim."""
