"""The edits that a user asks for by naming nodes."""
