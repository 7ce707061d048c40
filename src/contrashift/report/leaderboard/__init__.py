"""All methods side by side, with none of them called ours: a table, paired tests and a figure."""
