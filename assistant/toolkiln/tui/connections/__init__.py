"""The connections page, and its dialogs."""
