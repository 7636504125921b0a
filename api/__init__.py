"""The edges: HTTP, MCP, the console, the Python clients and framework adapters."""
