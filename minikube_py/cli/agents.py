"""The name of a node agent, as an option takes it."""

import re


def agent_name(text: str) -> str:
    """It must leave room for a number in the name of a node."""
    if not re.fullmatch("[a-z0-9]([-a-z0-9]{0,56}[a-z0-9])?", text):
        raise ValueError("use at most 58 lower-case letters, digits and '-', with no '-' at either end")
    if text == "node":
        raise ValueError("node-1 and its like belong to the agent that has no name")
    return text
