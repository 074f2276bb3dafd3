"""An editor, made with the Agent Client Protocol's own Python SDK.

Usage: editor.py STEPS COMMAND...  It starts the agent's COMMAND, takes the STEPS, and prints all that it hears as JSON.
STEPS is a JSON list. A step may have:
  load: a session's id;  mode: a mode's id;  servers: MCP servers, for the first step;
  buffers: unsaved texts by path;  prompt: content blocks;  choose: the option for each permission request, or "cancel";
  close: true closes the session after the prompt.
"""

import asyncio
import json
import os
import sys
from pathlib import Path
from typing import Any

from acp import PROTOCOL_VERSION, RequestError, schema, spawn_agent_process
from pydantic import BaseModel, TypeAdapter

Json = dict[str, Any]


def hear(kind: str, model: BaseModel) -> None:
    print(json.dumps({"event": kind, **model.model_dump(mode="json", by_alias=True, exclude_none=True)}), flush=True)


class Editor:
    def __init__(self) -> None:
        self.step: Json = {}
        self.agent: Any = None

    async def session_update(self, update: BaseModel, **_: object) -> None:
        hear("update", update)

    async def read_text_file(self, path: str, **_: object) -> schema.ReadTextFileResponse:
        unsaved = self.step.get("buffers", {}).get(os.path.relpath(path))
        return schema.ReadTextFileResponse(content=unsaved or Path(path).read_text())

    async def request_permission(
        self, session_id: str, tool_call: BaseModel, **_: object
    ) -> schema.RequestPermissionResponse:
        hear("permission", tool_call)
        outcome = {"outcome": "selected", "optionId": self.step.get("choose", "yes")}
        if outcome["optionId"] == "cancel":
            await self.agent.cancel(session_id=session_id)
            outcome = {"outcome": "cancelled"}
        return schema.RequestPermissionResponse.model_validate({"outcome": outcome})


async def main() -> None:
    steps: list[Json] = json.loads(sys.argv[1])
    editor: Any = Editor()
    async with spawn_agent_process(editor, *sys.argv[2:], env=os.environ) as (agent, _):
        editor.agent = agent
        abilities = schema.ClientCapabilities.model_validate({"fs": {"readTextFile": True}})
        await agent.initialize(protocol_version=PROTOCOL_VERSION, client_capabilities=abilities)
        servers: list[Any] = [schema.McpServerStdio.model_validate(entry) for entry in steps[0].get("servers", [])]
        session: str = steps[0].get("load", "")
        if session:
            await agent.load_session(cwd=os.getcwd(), session_id=session, mcp_servers=servers)
        else:
            opened = await agent.new_session(cwd=os.getcwd(), mcp_servers=servers)
            hear("session", opened)
            session = opened.session_id
        for step in steps:
            editor.step = step
            if "mode" in step:
                await agent.set_session_mode(session_id=session, mode_id=step["mode"])
            blocks = TypeAdapter(schema.PromptRequest).validate_python({"sessionId": session, **step}).prompt
            try:
                hear("stop", await agent.prompt(session_id=session, prompt=blocks))
            except RequestError as error:
                print(json.dumps({"event": "error", "message": str(error)}))
            if step.get("close"):
                await agent.close_session(session_id=session)


asyncio.run(main())
