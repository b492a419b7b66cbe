"""Who may do and see what: grants, credentials, tokens and the audit log."""
