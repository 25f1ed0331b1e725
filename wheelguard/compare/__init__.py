"""Old facts against new."""
