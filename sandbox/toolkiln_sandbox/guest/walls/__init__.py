"""What the kernel enforces."""
