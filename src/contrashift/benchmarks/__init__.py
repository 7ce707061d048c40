"""Speed against the tools that people would otherwise use."""
