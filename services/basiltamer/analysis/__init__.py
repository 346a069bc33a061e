"""Work that needs no running service: ratings files and experiments."""
