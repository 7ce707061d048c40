"""Our engines, timed beside their peers."""
