"""A tool's signature, its arguments and its result. An export carries these modules."""
