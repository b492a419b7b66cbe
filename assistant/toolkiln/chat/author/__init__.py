"""The model as an author: what it is told, and what it may answer."""
