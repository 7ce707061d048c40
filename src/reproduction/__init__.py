"""The reproduction of the two papers. It imports the library, which never imports it."""
