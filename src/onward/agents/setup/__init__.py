"""Registering `onward mcp` and the Agent Skill with the agents on this machine."""
