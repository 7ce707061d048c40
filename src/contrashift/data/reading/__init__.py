"""The reader: a source is opened as a `Sheet`, its columns are chosen, and its entries checked.

docs/files.md states the rules. What they do not cover is refused, never guessed.
"""
