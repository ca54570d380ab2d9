"""One session behind one typed controller, for every front end."""
