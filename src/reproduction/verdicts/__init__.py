"""What a claim is, and the rules that decide it."""
