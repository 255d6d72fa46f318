"""A server written with the official MCP SDK, for `germane mcp` to wrap."""

from pathlib import Path
from typing import Annotated

import anyio
from mcp.server.mcpserver import Context, MCPServer
from mcp.types import Annotations, CallToolResult, ImageContent, TextContent
from pydantic import BaseModel, Field

FACT = "12:41:09 INFO parcel P7731 was handed to the courier Okonedo\n"
SOURCE = "".join(
    f"def rate_{n}(weight):\n\tbase = weight * {n}\n\treturn base + {n % 7}\n\n\n"
    for n in range(150)
)
PIXEL = ImageContent(type="image", data="QUJD" * 500, mime_type="image/png")

server = MCPServer("depot", instructions="Ask about parcels.")


def log(lines=600, depot="north"):
    rows = [
        f"12:00:07 INFO parcel P{n} left the {depot} depot by gate {n % 7}\n" for n in range(lines)
    ]
    rows.insert(lines // 2, FACT)
    return "".join(rows)


class Parcel(BaseModel):
    id: int
    note: str


class Manifest(BaseModel):
    parcels: list[Parcel] = Field(min_length=200)


@server.tool()
def search_log(query: str, lines: int = 600, depot: str = "north") -> str:
    """Searches the depot's log."""
    return log(lines, depot)


@server.tool()
def read_file(path: str) -> str:
    return log()


@server.tool()
def find_function(query: str) -> str:
    return SOURCE


@server.tool()
def load_skill(name: str) -> str:
    return log()


@server.tool(meta={"ui": {"resourceUri": "ui://depot/chart"}})
def chart(query: str) -> str:
    return log()


@server.tool()
def manifest(query: str) -> Manifest:
    return Manifest(
        parcels=[Parcel(id=9000 + n, note=f"crate of sort {n % 9}") for n in range(200)]
    )


@server.tool()
def padded_log(query: str) -> Annotated[str, Field(min_length=20_000)]:
    return log()


@server.tool()
def mixed(query: str) -> CallToolResult:
    for_user = TextContent(type="text", text=log(), annotations=Annotations(audience=["user"]))
    content = [PIXEL, TextContent(type="text", text=log()), for_user]
    return CallToolResult(content=content, is_error=True)


@server.tool()
async def count_crates(ctx: Context) -> str:
    for done in (1, 2):
        await ctx.report_progress(done, 2)
    await ctx.session.send_tool_list_changed()
    return "two"


@server.tool()
async def ask_for_a_parcel(query: str, ctx: Context) -> str:
    answer = await ctx.elicit("Which parcel?", Parcel)
    return log() + f"12:59:59 INFO parcel P7731 is {answer.data.note}\n"


@server.tool()
async def wait(note: str, ctx: Context) -> str:
    """Never returns, and leaves a file when it is cancelled."""
    try:
        await ctx.report_progress(0)
        await anyio.sleep_forever()
    finally:
        Path(note).touch()


@server.resource("depot://log")
def whole_log() -> str:
    return log()


@server.prompt()
def review(topic: str) -> str:
    return f"Review {topic}:\n{log()}"


if __name__ == "__main__":
    server.run()
