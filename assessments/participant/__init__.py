"""What participants talk to: one page and one endpoint."""
