"""Methods that rank a user's history as the reason for a recommendation."""
