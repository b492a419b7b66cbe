"""Finds secrets in text, and puts masks in their place. It stores nothing."""
