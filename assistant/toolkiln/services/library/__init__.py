"""Tools and their proof: the gate that every draft passes, revisions, examples, history and folders."""
