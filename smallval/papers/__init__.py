"""Each study's experiments and claims, and what runs and stores them."""
