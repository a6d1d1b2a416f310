"""Model families behind one interface, and their weight files."""
