"""MCP over Streamable HTTP and stdio. Only `server` imports the `mcp` package, which is slow to load."""
