"""Lastro over HTTP, with its page, and over MCP. `application.py` shows the routes."""
