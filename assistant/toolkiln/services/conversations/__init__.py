"""What a conversation stores: its transcript, its questions and what its agent remembers."""
