"""The `contrashift` command."""
