"""The library for explanations, in users' own ids and on their own scale."""
