"""Pages, downloads and sockets for researchers."""
