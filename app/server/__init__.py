"""Lastro over HTTP, with its page, and over MCP.

`application` puts the HTTP server together. `asking`, `openai`, `records`, `health` and `web_page` hold its
routes. A request passes through `guard`, its question runs in `pool`, and `replies` shapes what is sent back.
"""
