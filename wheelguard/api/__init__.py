"""One typed function for each command. `wheelguard` itself exports them."""
