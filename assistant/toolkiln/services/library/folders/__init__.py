"""A whole library as a folder: pulled into one, checked in one, and pushed from one. Each tool's part is an export."""
