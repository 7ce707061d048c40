"""The library, in users' own ids and on their own scale."""
