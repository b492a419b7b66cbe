"""The guest for JavaScript and TypeScript. `launch.py` becomes Deno, which runs `main.js`."""
