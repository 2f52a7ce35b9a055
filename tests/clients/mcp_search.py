"""A server written with the official MCP package, whose backend is the file `backend`."""

import os
from pathlib import Path

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, TextContent

server = MCPServer("search")


@server.tool(name="web.search")
def search(query: str) -> CallToolResult:
    """Looks a query up."""
    state = Path("backend").read_text()
    if state == "crash" or "SEARCH_API_KEY" not in os.environ:
        raise ConnectionRefusedError
    if state == "sparse":
        state = "up" if query == "Question number 0" else f"No page titled {query}"
    if state.startswith("Error"):
        return CallToolResult(content=[TextContent(type="text", text=state)])
    if state != "up":
        raise ToolError(state)
    summary = TextContent(type="text", text="Found 1 page.")
    return CallToolResult(content=[summary], structured_content={"pages": [query]})


server.run()
