"""Python in Pyodide, inside Deno. The scripts start an instance, and `life` goes on from there."""
