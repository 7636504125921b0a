"""The console: static files that call the public routes, so it has no rules of its own and no way round a role."""
