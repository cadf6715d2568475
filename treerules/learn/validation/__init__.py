"""Which rows may be held out of which."""
