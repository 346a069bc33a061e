"""The log and the records, behind one port with two adapters."""
