"""Feature selectors, each a scikit-learn transformer."""
