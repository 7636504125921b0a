"""The nine tools that a model gets, defined once for MCP and for function calling. Nothing here imports `mcp`."""

from daicho.api.tools.catalogue import INSTRUCTIONS, TOOLS
from daicho.api.tools.running import Outcome, run_tool, run_tool_async
from daicho.api.tools.tool import Tool

__all__ = ["INSTRUCTIONS", "TOOLS", "Outcome", "Tool", "run_tool", "run_tool_async"]
