"""Where `basil serve` puts things, and so where the other commands look."""

STORE = "basil-data"
TOKEN_FILE_NAME = "admin-token"
PORT = 7450
