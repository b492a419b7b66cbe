"""Examples as people type them. Code parses the documented forms, and checks what a model makes of the rest."""
