"""The HTTP routes. Each module has a `router`, which the application finds by itself."""
