"""All that knows the syntax of a tool. The screen is in the sandbox, which runs the code."""
