"""An MCP server on standard input and output that speaks one revision alone. Its tool gives its variable GREETING."""

import json
import os
import sys

IS_NEW = sys.argv[1] == "2026-07-28"
NEW = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"} if IS_NEW else {}
START: dict[str, object] = (
    {"supportedVersions": [sys.argv[1]]}
    if IS_NEW
    else {"protocolVersion": sys.argv[1], "serverInfo": {"name": "old", "version": "1"}}
)
RESULTS: dict[str, dict[str, object]] = {
    "server/discover" if IS_NEW else "initialize": {**START, "capabilities": {"tools": {}}},
    "tools/list": {"tools": [{"name": "greet", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": [{"type": "text", "text": os.environ.get("GREETING", "")}]},
}

for request in map(json.loads, sys.stdin):
    if "id" in request:
        # Like some real ones, it ends at a method that it does not know.
        result = {**RESULTS[request["method"]], **NEW}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
